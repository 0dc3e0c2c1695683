"""Read works again from their original bytes with the current readers, as new text versions."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Literal, TypedDict, cast

from django.db import transaction
from django.db.models import QuerySet

from accounts.models import User
from corpus.access import check_editable
from corpus.annotations import request_annotation
from corpus.catalogue.history import set_change_author
from corpus.catalogue.texts import add_version
from corpus.jobs.executor import call_isolated
from corpus.models import StoredText, Work
from corpus.text.codec import unpack_bytes, unpack_strings
from corpus.text.errors import InputError, format_count
from corpus.text.metadata import DecodedText, Description, ImportOptions
from corpus.text.packed import PackedText, pack_text
from corpus.text.readers import READERS, read_text
from corpus.text.readers.base import clean_text, decode_bytes
from corpus.text.revisions import compute_differences
from corpus.text.structure import unpack_structure

NOTE = "Read again from the original file"
MAX_EXAMPLES = 3
# The formats whose original is not a file: a text that was typed, or cut from another.
_SKIP_REASONS = {
    "correction": "Its text was corrected by hand.",
    "piece of a volume": "It is a piece of a volume.",
}
# The formats whose original is one field of a file, in UTF-8.
_FIELD_FORMATS = ("table", "pan")


class ChangedPassageData(TypedDict):
    place: int
    before: str
    removed: str
    added: str
    after: str


class RereadData(TypedDict):
    work: int
    file: str
    outcome: Literal["changed", "unchanged", "skipped"]
    detail: str
    """What changed, or why the work was skipped."""
    version: int
    """The current text version afterwards."""
    examples: list[ChangedPassageData]
    """The first changed passages."""


def reread_works(
    works: QuerySet[Work], user: User | None = None, encoding: str = "", preview: bool = False
) -> list[RereadData]:
    """Add a version to each work that now reads differently. Metadata does not change.

    A blank `encoding` is each text's recorded one, which the user may have chosen. Each work is a
    separate transaction, so an interrupted call can be repeated.
    """
    check_editable(works, user)
    if encoding:
        decode_bytes(b"\0\0\0\0", encoding)  # rejects an unknown name before any work changes
    results = []
    for work in works.select_related("text", "home").order_by("pk"):
        result = RereadData(
            work=work.pk, file=work.file, outcome="unchanged", detail="", version=0, examples=[]
        )
        try:
            _reread_work(work, result, user, encoding, preview)
        except InputError as error:
            result["outcome"], result["detail"] = "skipped", str(error)
        result["version"] = work.text.number
        results.append(result)
    return results


def _reread_work(
    work: Work, result: RereadData, user: User | None, encoding: str, preview: bool
) -> None:
    stored = StoredText.objects.filter(version=work.text, version__counts_only=False).first()
    reason = _SKIP_REASONS.get(work.text.reader.get("format"))
    if reason or stored is None or work.pieces.exists():
        raise InputError(
            reason or "It has been split or purged, or has only word counts.",
            code="no_running_text",
        )
    read_original = partial(
        _read_original, work.path, stored.get_original_bytes(), work.text.reader, encoding
    )
    packed, hint = call_isolated("Reading the file", read_original)
    changes, result["examples"] = _describe_changes(stored, packed)
    result["detail"] = " ".join(filter(None, [*changes, hint]))
    if not changes:
        return
    result["outcome"] = "changed"
    if preview:
        return
    with transaction.atomic():
        # Otherwise a later import would take the new version for a correction.
        if work.imported.get("text") == [work.text.digest, work.text.original_digest]:
            work.imported["text"] = [packed.digest, packed.original_digest]
        set_change_author(work, user, NOTE)
        work.save()
        add_version(work, packed, user, NOTE)
        request_annotation(work.home, user)


def _read_original(
    path: str, data: bytes, reader: dict[str, str], encoding: str
) -> tuple[PackedText, str]:
    """Return the text, and a hint if its recorded encoding seems wrong."""
    decoded = DecodedText(path, data, "", Description(), reader)
    if reader.get("format") in _FIELD_FORMATS:
        return pack_text(replace(decoded, text=clean_text(decode_bytes(data, "utf-8")[0]))), ""
    suffix = PurePosixPath(reader.get("file", path)).suffix.lower()
    suffix = suffix if suffix in READERS else ".txt"
    keep = frozenset(filter(None, reader.get("keep", "").split(", ")))
    options = ImportOptions(encoding=encoding or reader.get("encoding", ""), keep=keep)
    result = read_text(suffix, data, options)
    decoded = replace(
        decoded,
        text=result.text,
        reader={**reader, **result.settings},
        cuts=result.cuts,
        annotation=result.annotation,
        structure=result.structure,
    )
    is_checked = not encoding and READERS[suffix] == "plain"
    return pack_text(decoded), _check_encoding(data, options.encoding) if is_checked else ""


def _check_encoding(data: bytes, recorded: str) -> str:
    try:
        text, detected = decode_bytes(data)
    except InputError as error:
        return f"Check its encoding, {recorded}: {error}"
    if clean_text(text) == clean_text(decode_bytes(data, recorded)[0]):
        return ""
    return f"It was read as {recorded}, but looks like {detected}: reread it with that encoding."


def _describe_changes(
    stored: StoredText, packed: PackedText
) -> tuple[list[str], list[ChangedPassageData]]:
    version, changes, differences = stored.version, [], []
    if packed.digest != version.digest:
        try:
            new_text = unpack_bytes(packed.text).decode()
            differences = compute_differences(stored.get_clean_text(), new_text)
            subject = format_count(len(differences), "passage") if differences else "The spacing"
            changes.append(f"{subject} changed.")
        except InputError:  # too many to list
            changes.append("Much of the text changed.")
    elif unpack_strings(packed.forms) != unpack_strings(version.stored_tokens.forms):
        changes.append("The word boundaries changed.")
    if packed.words != version.words:
        changes.append(f"It has {packed.words:,} words, against {version.words:,}.")
    if unpack_structure(packed.structure) != stored.get_structure():
        changes.append("Its divisions, lines or speakers are newly recorded.")
    return changes, [cast(ChangedPassageData, asdict(item)) for item in differences[:MAX_EXAMPLES]]
