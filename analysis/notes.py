"""Notes and tags, which can be added to a run at any time without changing its results."""

from collections.abc import Iterable

from accounts.models import User
from analysis.models import Note, Run, Tag
from corpus.text.errors import InputError


def add_note(run: Run, text: str, user: User | None = None) -> Note:
    return run.notes.create(text=_validate_text(text, Note, "text"), created_by=user)


def add_tags(run: Run, names: Iterable[str]) -> None:
    tags = [Tag(run=run, name=_validate_text(name, Tag, "name")) for name in names]
    Tag.objects.bulk_create(tags, ignore_conflicts=True)


def _validate_text(text: str, model: type[Note | Tag], field_name: str) -> str:
    max_length = model._meta.get_field(field_name).max_length
    if not 0 < len(text.strip()) <= max_length or "\0" in text:
        raise InputError(
            f"The {model._meta.verbose_name} must have 1 to {max_length:,} characters, none of "
            "them NUL.",
            code="invalid_value",
        )
    return text.strip()
