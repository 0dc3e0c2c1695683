"""Define object access for the admin, the API, search, downloads and reports.

*Visible* covers the catalogue and findings. *Readable* also covers the texts, and is required to
search, edit or run experiments. A work has the access of its home corpus, whichever other corpora
list it. Authors and genres have the access of the corpora in their `Scope`. `user=None` means the
command line, which has the database credentials and so full access.
"""

from collections.abc import Sequence

from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet

from accounts.models import User
from corpus.models import Author, Corpus, Genre, Work
from corpus.text.errors import InputError, format_list


def _filter_corpora(user: User | None, sharing_levels: Sequence[object]) -> QuerySet[Corpus]:
    if user is None or user.is_superuser:
        return Corpus.objects.all()
    return Corpus.objects.filter(
        Q(owner=user) | Q(group__in=user.groups.all()) | Q(sharing__in=sharing_levels)
    )


def get_visible_corpora(user: User | None) -> QuerySet[Corpus]:
    return _filter_corpora(user, [Corpus.Sharing.EVERYONE, Corpus.Sharing.FINDINGS])


def get_readable_corpora(user: User | None) -> QuerySet[Corpus]:
    return _filter_corpora(user, [Corpus.Sharing.EVERYONE])


def get_owned_corpora(user: User | None) -> QuerySet[Corpus]:
    """Return the corpora whose sharing `user` may change."""
    return _filter_corpora(user, [])


def get_visible_works(user: User | None) -> QuerySet[Work]:
    return Work.objects.filter(home__in=get_visible_corpora(user))


def get_readable_works(user: User | None) -> QuerySet[Work]:
    return Work.objects.filter(home__in=get_readable_corpora(user))


def _build_scope_condition(user: User | None, corpora: QuerySet[Corpus]) -> Q:
    """Match authors and genres in the scopes of `corpora` or in a scope of `user`."""
    if user is None or user.is_superuser:
        return Q()
    is_user_scope = Q(scope__owner=user) | Q(scope__group__in=user.groups.all())
    return is_user_scope | Q(scope__in=corpora.values("scope"))


def get_visible_authors(user: User | None) -> QuerySet[Author]:
    return Author.objects.filter(_build_scope_condition(user, get_visible_corpora(user)))


def get_editable_authors(user: User | None) -> QuerySet[Author]:
    return Author.objects.filter(_build_scope_condition(user, get_readable_corpora(user)))


def get_visible_genres(user: User | None) -> QuerySet[Genre]:
    return Genre.objects.filter(_build_scope_condition(user, get_visible_corpora(user)))


def get_editable_genres(user: User | None) -> QuerySet[Genre]:
    return Genre.objects.filter(_build_scope_condition(user, get_readable_corpora(user)))


def get_assignable_groups(user: User | None) -> QuerySet[Group]:
    """Return the groups to which `user` may assign a corpus."""
    groups = Group.objects if user is None or user.is_superuser else user.groups
    return groups.order_by("name")


def get_corpus_by_name(name: str, user: User | None = None) -> Corpus:
    corpora = get_readable_corpora(user)
    if corpus := corpora.filter(name=name).first():
        return corpus
    names = format_list(corpora.values_list("name", flat=True))
    remedy = f"Choose one of {names}." if names else "Import some texts first."
    raise InputError(f"There is no corpus named {name!r}. {remedy}", code="unknown_corpus")


def check_editable(works: QuerySet[Work], user: User | None) -> None:
    if works.exclude(home__in=get_readable_corpora(user)).exists():
        raise InputError(
            "This would change works whose texts are not shared with you. Ask their owner.",
            code="permission_denied",
        )


def check_corpus_editable(corpus: Corpus, user: User | None) -> None:
    if not get_readable_corpora(user).filter(pk=corpus.pk).exists():
        raise InputError(
            "That corpus is not shared with you. Ask its owner.", code="permission_denied"
        )
