"""Register the lookups and signal receivers of the corpus app."""

from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import m2m_changed, post_save


class CorpusConfig(AppConfig):
    name = "corpus"

    def ready(self) -> None:
        from accounts.models import User
        from corpus.database import disable_jit
        from corpus.lookups import register_lookups
        from corpus.models.catalogue import access_changed

        register_lookups()
        connection_created.connect(disable_jit)
        access_changed.connect(_update_corpus_scopes)
        post_save.connect(_update_owner_scopes, User)
        m2m_changed.connect(_update_member_scopes, User.groups.through)


def _update_corpus_scopes(corpora: Any, **_: Any) -> None:
    from corpus.catalogue.authors import update_scopes

    update_scopes(corpora)


def _update_owner_scopes(instance: Any, update_fields: Any, **_: Any) -> None:
    """Update scopes, which depend on whether the owner `instance` is a superuser."""
    if update_fields is None or "is_superuser" in update_fields:
        _update_corpus_scopes(instance.corpus_set.all())


def _update_member_scopes(instance: Any, action: str, **_: Any) -> None:
    """Update scopes, which depend on group membership. `instance` is a user or a group."""
    if action.startswith("post_"):
        _update_corpus_scopes(instance.corpus_set.all())
