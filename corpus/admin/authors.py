"""Define the admin pages of authors and genres."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Min, OuterRef, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from unfold.admin import TabularInline
from unfold.widgets import UnfoldAdminSelectWidget

from accounts.models import User
from corpus.access import (
    get_editable_authors,
    get_editable_genres,
    get_readable_corpora,
    get_visible_authors,
    get_visible_corpora,
    get_visible_genres,
    get_visible_works,
)
from corpus.admin.base import (
    CatalogueAdmin,
    PlainForm,
    build_works_link,
    build_works_url,
    get_confirmed_data,
    render_action_form,
)
from corpus.catalogue.authors import merge_authors
from corpus.catalogue.genres import merge_genres
from corpus.catalogue.volumes import exclude_split_volumes
from corpus.models import Alias, Author, Genre, Work
from corpus.models.base import get_or_create_scope
from corpus.text.errors import format_count, format_list


class NewNameForm(forms.ModelForm):
    """Adds an author or genre to the scope of a corpus, or else to the user's private scope."""

    user: User
    corpus = forms.ModelChoiceField(
        None,
        required=False,
        widget=UnfoldAdminSelectWidget,
        empty_label="My private corpora",
        help_text="Corpora with the same owner or group, and the same sharing, also get it.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["corpus"].queryset = get_readable_corpora(self.user)

    def clean(self) -> None:
        super().clean()
        corpus = self.cleaned_data.get("corpus")
        self.instance.scope = corpus.scope if corpus else get_or_create_scope(self.user)


class NameAdmin(CatalogueAdmin):
    """The admin of a model that works refer to through the lookup `work_lookup`."""

    work_lookup: str
    ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        works = exclude_split_volumes(get_visible_works(request.user))
        works = works.filter(**{self.work_lookup: OuterRef("pk")})
        work_count = (
            works.values(self.work_lookup)
            .annotate(work_count=Count("pk", distinct=True))
            .values("work_count")
        )
        return super().get_queryset(request).annotate(work_count=work_count)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Set `corpus_names` on each row of the page, with one query."""
        changelist = super().get_changelist_instance(request)
        instances = {instance.pk: instance for instance in changelist.result_list}
        works = get_visible_works(request.user).filter(
            corpora__in=get_visible_corpora(request.user),
            **{f"{self.work_lookup}__in": list(instances)},
        )
        rows = set(works.values_list(self.work_lookup, "corpora__name").order_by().distinct())
        for pk, instance in instances.items():
            instance.corpus_names = sorted(name for owner_id, name in rows if owner_id == pk)
        return changelist

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        name, *other_fields = self.fields
        return [name, *(["link_works", "list_scope_corpora"] if obj else ["corpus"]), *other_fields]

    def get_form(self, request: HttpRequest, obj: Any = None, **options: Any) -> Any:
        if obj is None:
            options["form"] = type("NewNameForm", (NewNameForm,), {"user": request.user})
        return super().get_form(request, obj, **options)

    def get_search_results(self, request: HttpRequest, queryset: Any, term: str) -> Any:
        if request.resolver_match.url_name == "autocomplete":
            # One choice for each name: saving the work resolves it in the work's own scope.
            by_name = self.visible(request.user).values("name").annotate(first_id=Min("pk"))
            queryset = queryset.filter(pk__in=by_name.values("first_id"))
        return super().get_search_results(request, queryset, term)

    @admin.display(description="corpora")
    def list_corpora(self, instance: Any) -> str:
        return format_list(instance.corpus_names, 3) or "None"

    @admin.display(description="available in")
    def list_scope_corpora(self, instance: Any) -> str:
        return format_list(instance.scope.corpora.all(), 3) or "No corpus yet"

    @admin.display(description="works", ordering="work_count")
    def link_works(self, instance: Any) -> str:
        work_count = getattr(instance, "work_count", None) or 0
        return (
            build_works_link(work_count, **{self.opts.model_name: instance.name})
            if work_count
            else "None"
        )

    def render_merge_form(
        self, request: HttpRequest, instances: QuerySet[Any], merge: Callable[..., int], hint: str
    ) -> Any:
        noun = self.opts.verbose_name_plural
        if not 2 <= instances.count() <= 50:
            message = f"Select 2 to 50 {noun}, all of whose works you may edit."
            return self.message_user(request, message, "error")
        form = MergeForm(get_confirmed_data(request))
        form.fields["target"].queryset = instances

        def apply_merge() -> str:
            target = form.cleaned_data["target"]
            work_count = merge(target, instances, request.user)
            return f"Merged into {target}, with {format_count(work_count, 'work')}."

        return render_action_form(request, f"Merge {noun}", hint, self.opts, form, apply_merge)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Summarize the protected works, because Django would also list hidden ones."""
        is_used = Work.objects.filter(**{f"{self.work_lookup}__in": objs}).exists()
        message = format_html(
            'Works that have this {}. <a class="underline" href="{}">Edit them first.</a>',
            self.opts.verbose_name,
            build_works_url(**{self.opts.model_name: objs[0].name} if len(objs) == 1 else {}),
        )
        protected = [message] * is_used
        return list(map(str, objs)), {self.opts.verbose_name_plural: len(objs)}, set(), protected


class AliasInline(TabularInline):
    model = Alias
    extra = 1


class MergeForm(PlainForm):
    target = forms.ModelChoiceField(None, label="The name to keep", widget=forms.RadioSelect)


@admin.register(Author)
class AuthorAdmin(NameAdmin):
    visible = staticmethod(get_visible_authors)
    editable = staticmethod(get_editable_authors)
    work_lookup = "attributions__author"
    list_display = ["name", "born", "died", "authority", "link_works", "list_corpora"]
    search_fields = ["name", "aliases__name", "authority"]
    fields = ["name", ("born", "died"), "authority", "notes", "revision"]
    readonly_fields = ["link_works", "list_scope_corpora"]
    inlines = [AliasInline]
    actions = ["merge_selected"]

    def save_model(self, request: HttpRequest, obj: Author, form: Any, change: bool) -> None:
        if not change:
            obj.save()

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Save aliases first: a rename adds the old name, which the form may contain too."""
        super().save_related(request, form, formsets, change)
        if change:
            form.instance.save()

    @admin.action(description="Merge into one author…", permissions=["change"])
    def merge_selected(self, request: HttpRequest, authors: QuerySet[Author]) -> Any:
        hint = "The other names become aliases, which imports recognise. This cannot be undone."
        return self.render_merge_form(request, authors, merge_authors, hint)


@admin.register(Genre)
class GenreAdmin(NameAdmin):
    visible = staticmethod(get_visible_genres)
    editable = staticmethod(get_editable_genres)
    work_lookup = "genre"
    list_display = ["name", "link_works", "list_corpora"]
    search_fields = ["name"]
    fields = ["name", "revision"]
    readonly_fields = ["link_works", "list_scope_corpora"]
    actions = ["merge_selected"]

    @admin.action(description="Merge into one genre…", permissions=["change"])
    def merge_selected(self, request: HttpRequest, genres: QuerySet[Genre]) -> Any:
        hint = "Their works get the genre that you keep. This cannot be undone."
        return self.render_merge_form(request, genres, merge_genres, hint)
