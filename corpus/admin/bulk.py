"""Define the admin actions on a selection of works."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from corpus.access import get_readable_corpora
from corpus.admin.base import (
    QUESTIONS,
    PlainForm,
    build_question_url,
    get_confirmed_data,
    render_action_form,
    render_confirmation,
    render_deletion_page,
)
from corpus.catalogue.rereading import reread_works
from corpus.catalogue.works import (
    EDITABLE_FIELDS,
    add_to_corpus,
    edit_works,
    get_revisions,
    remove_from_corpus,
)
from corpus.models import Corpus, Work
from corpus.models.base import EditConflict
from corpus.text.errors import InputError, format_count
from corpus.text.ingest.sheets import EXTRA_PREFIX

GROUP_HELP = "Give volumes of one book the same group, so that no test learns one from another."
_MAX_QUESTIONED = 100  # their file names are sent in the URL


class EditForm(PlainForm):
    author = forms.CharField(
        required=False,
        help_text="Replaces every claim that is not rejected. Separate several with “;”.",
    )
    status = forms.ChoiceField(
        label="Authorship",
        required=False,
        choices=[("", "As it is"), *Work.Status.choices],
        help_text="The claims follow: they become known or disputed with the work.",
    )
    genre = forms.CharField(required=False)
    language = forms.CharField(required=False)
    composed = forms.CharField(required=False)
    published = forms.CharField(required=False)
    group = forms.CharField(required=False, help_text=GROUP_HELP)
    column = forms.CharField(label="Other column", required=False, help_text="Its name.")
    value = forms.CharField(label="Its value", required=False)
    emptied = forms.MultipleChoiceField(
        label="Empty these fields",
        required=False,
        choices=[
            (name, name.capitalize()) for name in (*EDITABLE_FIELDS, "column") if name != "status"
        ],
        widget=forms.CheckboxSelectMultiple,
    )
    checksum = forms.CharField(required=False, widget=forms.HiddenInput)

    def get_changes(self) -> dict[str, str]:
        data = self.cleaned_data
        changes = dict.fromkeys(data["emptied"], "")
        changes |= {name: data[name] for name in EDITABLE_FIELDS if data[name]}
        if changes.pop("column", None) is not None or data["value"]:
            changes[EXTRA_PREFIX + data["column"]] = data["value"]
        if not changes:
            raise InputError("Fill in a field, or select one to empty.", code="no_changes")
        return changes


class CorpusForm(PlainForm):
    corpus = forms.ModelChoiceField(None)


def _build_corpus_form(request: HttpRequest, corpora: QuerySet[Corpus]) -> CorpusForm:
    """Offer `corpora`, and select the only one, or else the one that the list is filtered by."""
    initial = corpora[0].pk if corpora[:2].count() == 1 else request.GET.get("corpus")
    form = CorpusForm(get_confirmed_data(request), initial={"corpus": initial})
    form.fields["corpus"].queryset = corpora
    return form


def _compute_checksum(revisions: dict[int, int]) -> str:
    """Summarise a selection of any size. Revisions only increase, so any edit changes their sum."""
    return f"{len(revisions)}-{sum(revisions)}-{sum(revisions.values())}"


@admin.action(description="Edit…", permissions=["change"])
def edit_selected(_: Any, request: HttpRequest, works: QuerySet[Work]) -> HttpResponse | None:
    form = EditForm(get_confirmed_data(request))
    if not form.is_bound:
        form.initial["checksum"] = _compute_checksum(get_revisions(works))

    @transaction.atomic
    def apply_action() -> str:
        checksum = _compute_checksum(get_revisions(works, lock=True))
        if form.cleaned_data["checksum"] != checksum:
            form.data["checksum"] = checksum
            raise EditConflict(
                "Someone else changed the selected works after you opened this form, so nothing "
                "was edited. Check them, then submit again to apply your changes.",
                code="edit_conflict",
            )
        edited_count = edit_works(works, form.get_changes(), request.user)
        return f"Edited {format_count(edited_count, 'work')}."

    hint = "Fields that you leave blank stay as they are."
    title = f"Edit {format_count(works.count(), 'work')}"
    return render_action_form(request, title, hint, Work._meta, form, apply_action)


@admin.action(description="Add to a corpus…", permissions=["change"])
def add_selected(_: Any, request: HttpRequest, works: QuerySet[Work]) -> HttpResponse | None:
    form = _build_corpus_form(request, get_readable_corpora(request.user))

    def apply_action() -> str:
        corpus = form.cleaned_data["corpus"]
        if not (added_count := add_to_corpus(works, corpus, request.user)):
            raise InputError(
                f"The selected works are in {corpus} already. Choose another corpus.",
                code="no_changes",
            )
        return f"Added {format_count(added_count, 'work')} to {corpus}."

    hint = "A work may be in several corpora. The one it was imported into decides who sees it."
    title = f"Add {format_count(works.count(), 'work')} to a corpus"
    return render_action_form(request, title, hint, Work._meta, form, apply_action)


@admin.action(description="Take out of a corpus…", permissions=["change"])
def remove_selected(_: Any, request: HttpRequest, works: QuerySet[Work]) -> HttpResponse | None:
    memberships = Corpus.works.through.objects.filter(work__in=works.values("pk"))
    corpora = get_readable_corpora(request.user).filter(pk__in=memberships.values("corpus"))
    if not corpora.exists():
        return messages.warning(request, "The selected works are in no corpus that you may edit.")
    form = _build_corpus_form(request, corpora)

    def apply_action() -> str:
        corpus = form.cleaned_data["corpus"]
        removed_count = remove_from_corpus(works, corpus, request.user)
        return f"Took {format_count(removed_count, 'work')} out of {corpus}."

    hint = "They stay in the catalogue, and old results stay as they are."
    title = f"Take {format_count(works.count(), 'work')} out of a corpus"
    return render_action_form(request, title, hint, Work._meta, form, apply_action)


class RereadForm(PlainForm):
    encoding = forms.CharField(
        required=False, help_text="Such as cp1252. Leave it blank to keep each text's encoding."
    )


@admin.action(description="Read again from the original files…", permissions=["change"])
def reread_selected(_: Any, request: HttpRequest, works: QuerySet[Work]) -> HttpResponse:
    form, results = RereadForm(request.POST), []
    is_preview = "confirm" not in request.POST or "preview" in request.POST
    try:
        if form.is_valid():
            results = reread_works(works, request.user, form.cleaned_data["encoding"], is_preview)
    except InputError as error:
        form.add_error(None, str(error))
    return render_confirmation(
        request,
        "corpus/reread.html",
        "Read again from the original files",
        Work._meta,
        form=form,
        is_preview=is_preview or bool(form.errors),
        results=[result for result in results if result["detail"]],
        result_count=len(results),
        changed_count=sum(result["outcome"] == "changed" for result in results),
    )


@admin.action(description="Delete…", permissions=["delete"])
def delete_selected(_: Any, request: HttpRequest, works: QuerySet[Work]) -> HttpResponse:
    return render_deletion_page(request, works, "Delete works")


def _create_question_action(task: str) -> Callable[..., HttpResponse | None]:
    def open_question(_: Any, request: HttpRequest, works: QuerySet[Work]) -> HttpResponse | None:
        selected_works = list(works[: _MAX_QUESTIONED + 1])
        if not 0 < len(selected_works) <= _MAX_QUESTIONED:
            return messages.error(
                request,
                f"Select 1 to {_MAX_QUESTIONED} works whose texts you may read. For more, "
                "start from the home page and choose them by a condition such as genre=letter.",
            )
        corpora = get_readable_corpora(request.user).filter(works__in=selected_works).distinct()
        if corpus_id := request.GET.get("corpus"):
            corpora = corpora.filter(pk=corpus_id)
        corpus_ids = corpora.values_list("pk", flat=True)
        return redirect(
            build_question_url(task, corpus_ids, [work.file for work in selected_works])
        )

    open_question.__name__ = task + "_selected"
    return admin.action(description=QUESTIONS[task], permissions=["ask"])(open_question)


ACTIONS = [
    *map(_create_question_action, ("attribute", "verify", "date")),
    edit_selected,
    add_selected,
    remove_selected,
    reread_selected,
    delete_selected,
]
