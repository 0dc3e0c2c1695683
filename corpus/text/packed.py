"""Convert a decoded text to its stored form. This needs no database, so it can run in parallel."""

import posixpath
from dataclasses import dataclass
from typing import Any

from corpus.text.codec import pack_array, pack_bytes, pack_strings
from corpus.text.dates import format_date
from corpus.text.document import compute_digest
from corpus.text.errors import InputError
from corpus.text.metadata import DecodedText, Description
from corpus.text.parser import pack_annotation
from corpus.text.profile import compute_lexical_profile, compute_syntactic_profile
from corpus.text.structure import pack_structure
from corpus.text.words import WordCounts, WordRule, tokenise_text

FROM_FILE = "the file's own"  # stored prefix of the model name of an embedded annotation


@dataclass(slots=True)
class PackedText:
    """A compressed text, so that a whole import fits in memory. Fields match model fields."""

    digest: str
    original_digest: str
    words: int
    counts_only: bool
    reader: dict[str, str]
    cuts: list[str]
    text: bytes
    original: bytes | None
    structure: bytes | None
    rule_version: int
    word_forms: int
    total: float
    forms: bytes
    counts: bytes
    ids: bytes | None
    gaps: bytes | None
    annotations: dict[str, bytes]  # by model
    profile: dict[str, float]


def compute_counts_digest(counts: WordCounts) -> str:
    """Return the digest of a counts-only text. It is stored, so its format must not change."""
    return compute_digest(
        repr((counts.forms, counts.counts.tolist(), float(counts.total))).encode()
    )


def pack_text(decoded: DecodedText) -> PackedText:
    clean_bytes = decoded.text.encode()
    original_digest = compute_digest(decoded.original)
    is_unchanged = clean_bytes == decoded.original
    digest, compressed_text = (
        original_digest if is_unchanged else compute_digest(clean_bytes),
        pack_bytes(clean_bytes),
    )
    del clean_bytes  # lowers the peak memory of tokenising a long text
    if decoded.counts is None:
        tokens = tokenise_text(decoded.text, WordRule(version=decoded.rule_version))
        counts, profile = tokens.get_counts(), compute_lexical_profile(tokens)
        forms, ids, gaps = tokens.forms, pack_array(tokens.ids), pack_array(tokens.gaps)
    else:
        counts, profile, digest = decoded.counts, {}, compute_counts_digest(decoded.counts)
        forms, ids, gaps = counts.forms, None, None
    if not counts.total:
        raise InputError(
            f"{decoded.path} has no words. Remove it, or put its text back.", code="empty_text"
        )
    annotations = {}
    if decoded.annotation:
        annotations[f"{FROM_FILE} {original_digest[:16]}"] = pack_annotation(decoded.annotation)
        profile |= compute_syntactic_profile(decoded.annotation)
    return PackedText(
        digest=digest,
        original_digest=original_digest,
        words=0 if decoded.counts else int(counts.total),
        counts_only=decoded.counts is not None,
        reader=dict(decoded.reader),
        cuts=list(decoded.cuts),
        text=compressed_text,
        original=None if is_unchanged else pack_bytes(decoded.original),
        structure=pack_structure(decoded.structure),
        rule_version=decoded.rule_version,
        word_forms=len(counts.forms),
        total=float(counts.total),
        forms=pack_strings(forms),
        counts=pack_array(counts.counts),
        ids=ids,
        gaps=gaps,
        annotations=annotations,
        profile=profile,
    )


@dataclass(slots=True)
class ImportRecord:
    path: str
    metadata: dict[str, Any]  # stored as `Work.imported`; see `serialize_description`
    packed: PackedText
    filename_author: str = ""  # see `DecodedText`
    is_exported: bool = False
    # Set by `corpus.imports.planner`:
    ignored_fields: frozenset[str] = frozenset()  # keys of `metadata` that must not update the work
    is_linked: bool = False  # the corpus lists the work, but another corpus owns it
    has_text_conflict: bool = False  # the file has changed, and the work keeps its correction

    @classmethod
    def from_decoded(cls, decoded: DecodedText) -> ImportRecord:
        packed = pack_text(decoded)
        metadata = serialize_description(decoded.description, decoded.path)
        metadata["text"] = [packed.digest, packed.original_digest]
        return cls(decoded.path, metadata, packed, decoded.filename_author, decoded.is_exported)

    def get_changes(self, previous: dict[str, Any]) -> dict[str, Any]:
        """Return the metadata that differs from the `previous` import's."""
        return {
            name: value
            for name, value in self.metadata.items()
            if previous.get(name) != value and name not in self.ignored_fields
        }


def serialize_description(description: Description, path: str) -> dict[str, Any]:
    """Return the value of `Work.imported`. Its keys are stored, and name a PAN corpus by digest."""
    return {
        "title": description.title or posixpath.splitext(posixpath.basename(path))[0],
        "status": description.status,
        "composed": format_date(description.composed),
        "published": format_date(description.published),
        "language": description.language,
        "group": description.group,
        "extra": dict(description.extra),
        "genre": description.genre,
        "claims": [[claim.author, claim.status, claim.source] for claim in description.claims],
    }
