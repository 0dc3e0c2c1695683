"""Load stored text versions as `Text` objects, fetching and annotating their content on demand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any, cast

import numpy as np
from django.db import transaction
from django.db.models import Model, QuerySet

from corpus.content_batch import ContentBatch
from corpus.jobs.executor import map_parallel
from corpus.models import (
    StoredAnnotation,
    StoredScores,
    StoredText,
    StoredTokens,
    TextVersion,
    Work,
)
from corpus.text.codec import unpack_array, unpack_bytes, unpack_strings
from corpus.text.document import ScoreKey, Text, compute_digest
from corpus.text.errors import InputError
from corpus.text.languages import get_base_code, guess_language
from corpus.text.packed import FROM_FILE
from corpus.text.parser import (
    Annotation,
    annotate_parts,
    join_parts,
    open_annotation,
    pack_annotation,
    split_parts,
)
from corpus.text.parts import Part, extract_parts
from corpus.text.profile import compute_syntactic_profile
from corpus.text.spacy_models import get_model_name
from corpus.text.spelling import (
    convert_offsets,
    convert_structure,
    respell_counts,
    respell_text,
    select_spelling,
)
from corpus.text.structure import Structure, unpack_structure
from corpus.text.words import (
    Tokens,
    WordCounts,
    WordRule,
    depends_on_rule,
    format_rule_digest,
    tokenise_text,
)

RESPELT = ", respelt"  # stored in the name of the annotation of a normalised text
TASK_CHARACTERS = 60_000  # short texts share a parser task, or the transfer would dominate


@dataclass
class DatabaseScoreStore:
    """The language-model scores of one text version and of its passages."""

    version: int

    def __contains__(self, key: ScoreKey) -> bool:
        return self._select_rows(key).exists()

    def __setitem__(self, key: ScoreKey, packed: bytes) -> None:
        row = StoredScores(version_id=self.version, model=key[0], digest=key[1], data=packed)
        with transaction.atomic():
            # The row is gone if the text was purged or deleted in the meantime.
            if StoredTokens.objects.select_for_update().filter(version=self.version).exists():
                StoredScores.objects.bulk_create([row], ignore_conflicts=True)

    def get(self, key: ScoreKey) -> bytes | None:
        return self._select_rows(key).values_list("data", flat=True).first()

    def _select_rows(self, key: ScoreKey) -> QuerySet[StoredScores]:
        return StoredScores.objects.filter(version=self.version, model=key[0], digest=key[1])


@dataclass
class StoredContent:
    """The content of one text version."""

    version: int
    name: str
    language: str
    counts_only: bool
    requested_rule: WordRule | None  # None for the rule of the stored tokens
    batch: ContentBatch

    @classmethod
    def from_version(cls, version: TextVersion) -> StoredContent:
        work, batch = version.work, ContentBatch([version.pk])
        return cls(version.pk, work.file, work.language, version.counts_only, None, batch)

    @property
    def rule(self) -> WordRule:
        return self.requested_rule or WordRule(version=self._get_rule_version())

    @cached_property
    def has_stored_tokens(self) -> bool:
        """Whether `rule` gives the stored tokens."""
        rule = self.requested_rule
        if rule is None or self.counts_only:
            return True
        if rule.split_apostrophes or rule.keep_hyphens:
            return False
        return not self.differs_from_version(self._get_rule_version())

    @property
    def score_store(self) -> DatabaseScoreStore:
        return DatabaseScoreStore(self.version)

    def get_forms(self) -> str:
        """Return the stored forms, each followed by NUL."""
        return unpack_bytes(self._get_vocabulary()[2]).decode()

    def differs_from_version(self, version: int) -> bool:
        """Return whether `rule` may give other tokens than the plain rule of `version`."""
        plain_rule = WordRule(self.rule.split_apostrophes, self.rule.keep_hyphens, version)
        return depends_on_rule(self.get_forms(), self.rule, plain_rule)

    @property
    def annotation_suffix(self) -> str:
        """Follows the model's name in a stored annotation."""
        return ""

    def get_text(self) -> str:
        self._require_running_text()
        (packed,) = self._get_row(StoredText, "text")
        return unpack_bytes(packed).decode()

    def get_tokens(self) -> Tokens:
        self._require_running_text()
        if not self.has_stored_tokens:
            return tokenise_text(self.get_text(), self.rule)
        word_forms, _, forms, _ = self._get_vocabulary()
        ids, gaps = self._get_row(StoredTokens, "ids", "gaps")
        return Tokens(unpack_strings(forms), word_forms, unpack_array(ids), unpack_array(gaps))

    def get_counts(self) -> WordCounts:
        if not self.has_stored_tokens:
            return self.get_tokens().get_counts()
        word_forms, total, forms, counts = self._get_vocabulary()
        values = unpack_array(counts)
        values = values.astype(float if values.dtype.kind == "f" else int)
        return WordCounts(unpack_strings(forms)[:word_forms], values, total)

    def get_structure(self) -> Structure:
        return unpack_structure(*self._get_row(StoredText, "structure"))

    def get_annotation(self) -> Annotation:
        """Return the stored annotation, computing and storing it if there is none."""
        model = self.get_annotator() + self.annotation_suffix
        packed = self.batch.pop_annotation(self.version, model)
        return open_annotation(packed) if packed else next(annotate_contents([self]))

    def get_annotator(self) -> str:
        """Return the annotation model's name. An annotation from the source file has priority."""
        self._require_running_text()
        embedded_models = (name for name in self.stored_models if name.startswith(FROM_FILE))
        if embedded_model := next(embedded_models, None):
            return embedded_model
        names, language = self.batch.model_names, self.resolved_language
        if names.get(language) not in self.stored_models:  # a download can change the name
            names[language] = get_model_name(language)
        return names[language]

    @property
    def stored_models(self) -> set[str]:
        """The models that had a stored annotation when the batch was first queried."""
        return self.batch.models_by_version[self.version]

    @cached_property
    def resolved_language(self) -> str:
        return self.language or guess_language(self.get_counts())

    def _get_rule_version(self) -> int:
        return self._get_row(StoredTokens, "rule_version")[0]

    def _get_vocabulary(self) -> Any:
        return self._get_row(StoredTokens, "word_forms", "total", "forms", "counts")

    def _get_row(self, model: type[Model], *columns: str) -> Any:
        row = self.batch.get_row(model, columns, self.version)
        if row is None:
            raise InputError(
                f"The text of {self.name} has been purged, so nothing more can be computed from "
                "it. Run the experiment on the current corpus instead.",
                code="text_purged",
            )
        return row

    def _require_running_text(self) -> None:
        if self.counts_only:
            raise InputError(
                f"{self.name} came from a frequency table and has no running text. Import the "
                "text itself, or use a method that needs only word counts of whole texts.",
                code="no_running_text",
            )


@dataclass
class RespeltContent(StoredContent):
    """A text version in a normalised spelling, to which all its offsets refer."""

    spelling: str

    @cached_property
    def source(self) -> StoredContent:
        return StoredContent(*(getattr(self, item.name) for item in fields(StoredContent)))

    @cached_property
    def has_stored_tokens(self) -> bool:
        return False

    @property
    def annotation_suffix(self) -> str:
        return f"{RESPELT} {self.spelling} {self.rule.version}"

    def get_text(self) -> str:
        return respell_text(self.source.get_text(), self.spelling)

    def get_counts(self) -> WordCounts:
        return respell_counts(self.source.get_counts(), self.spelling)

    def get_structure(self) -> Structure:
        structure = self.source.get_structure()
        if not structure:
            return structure
        return convert_structure(structure, self.source.get_text(), self.spelling)

    def get_annotation(self) -> Annotation:
        if not self.get_annotator().startswith(FROM_FILE):
            return super().get_annotation()
        annotation = self.source.get_annotation()
        bounds = np.stack([annotation.starts, annotation.starts + annotation.lengths])
        offsets = convert_offsets(self.source.get_text(), bounds.ravel().tolist(), self.spelling)
        starts, stops = np.vectorize(offsets.__getitem__)(bounds)
        return replace(annotation, starts=starts, lengths=stops - starts)

    def convert_parts(self, parts: list[Part]) -> list[Part]:
        if not parts:
            return parts
        bounds = (offset for part in parts for span in part.spans for offset in span)
        offsets = convert_offsets(self.source.get_text(), bounds, self.spelling)
        return [
            replace(part, spans=[(offsets[start], offsets[stop]) for start, stop in part.spans])
            for part in parts
        ]


@dataclass
class Entry:
    """A work's text version and a copy of its metadata, current or from a snapshot."""

    work: int
    version: int
    metadata: dict[str, Any]


def build_texts(entries: Iterable[Entry], rule: WordRule | None = None) -> list[Text]:
    """Return a text for each entry, or for each of the "parts" in its metadata.

    Without `rule`, the texts have their stored tokens.
    """
    works, batch = [], ContentBatch()
    for entry in sorted(entries, key=lambda entry: entry.metadata["name"]):
        metadata = dict(entry.metadata)
        parts = [Part(**part) for part in metadata.pop("parts", ())]
        batch = batch.add_version(entry.version, metadata["words"])
        counts_only = metadata["counts_only"]
        content = StoredContent(
            entry.version, metadata["name"], metadata["language"], counts_only, rule, batch
        )
        for name in ("authors", "life", "date"):
            metadata[name] = _convert_to_tuple(metadata[name])
        works.append((Text(content=content, work=entry.work, **metadata), parts))
    texts = []
    for text, parts in works:  # only a complete batch may be read
        text = _apply_word_rule(text, rule) if rule else text
        if isinstance(text.content, RespeltContent):
            parts = text.content.convert_parts(parts)
        texts += extract_parts(text, parts) or [text]
    return texts


def reopen_contents(texts: Sequence[Text]) -> list[StoredContent]:
    """Return the stored content of `texts` in new batches, whose rows are freed with the result."""
    contents, batch = [], ContentBatch()
    for text in texts:
        version_id = cast(StoredContent, text.content).version
        batch = batch.add_version(version_id, text.words)
        contents.append(
            StoredContent(version_id, text.name, text.language, text.counts_only, None, batch)
        )
    return contents


def _apply_word_rule(text: Text, rule: WordRule) -> Text:
    """Return `text` with its content under `rule`. Its digest changes only if its tokens may."""
    content, digest = cast(StoredContent, text.content), text.digest
    language = get_base_code(text.language) or rule.language
    if rule.normalise_spelling and (
        spelling := select_spelling(language, content.get_forms(), content.get_counts)
    ):
        values = (getattr(content, item.name) for item in fields(StoredContent))
        respelt = RespeltContent(*values, spelling=spelling)  # type: ignore[misc]
        # Editions that differ only in spelling get one digest, and so the same random samples.
        source = f"{digest} {spelling}" if text.counts_only else respelt.get_text()
        digest = compute_digest(source.encode())
        text = replace(text, content=respelt, digest=digest, spelling=spelling)
    if rule.split_apostrophes or rule.keep_hyphens:
        digest = format_rule_digest(digest, rule)
    # The stored digest must not name two tokenisations in the cache.
    if rule.version and not text.counts_only and content.differs_from_version(0):
        digest += f" version {rule.version}"
    if text.counts_only or content.has_stored_tokens:
        return replace(text, digest=digest)
    return replace(text, digest=digest, words=int(text.content.get_counts().total))


def _convert_to_tuple(values: Sequence[Any] | None) -> tuple[Any, ...] | None:
    return None if values is None else tuple(values)


def annotate_contents(contents: Sequence[StoredContent]) -> Iterator[Annotation]:
    """Parse `contents` in parallel, and store each annotation as soon as it is complete."""
    parts_by_text = [split_parts(item.get_text(), item.resolved_language) for item in contents]
    all_parts = chain.from_iterable(parts_by_text)
    tasks = list(iter_weighted_batches(all_parts, lambda part: len(part.text), TASK_CHARACTERS))
    if len(tasks) > 2:  # another process takes two seconds to load the model
        parsed_parts = chain.from_iterable(map_parallel(annotate_parts, tasks, processes=True))
    else:
        parsed_parts = chain.from_iterable(map(annotate_parts, tasks))
    for content, parts in zip(contents, parts_by_text, strict=True):
        annotation = join_parts(list(islice(parsed_parts, len(parts))))
        _store_annotation(content.version, annotation, content.annotation_suffix)
        yield annotation


def iter_weighted_batches[Item](
    items: Iterable[Item], get_weight: Callable[[Item], int], min_weight: int
) -> Iterator[list[Item]]:
    """Yield consecutive batches that weigh at least `min_weight`, except for the last one."""
    batch, weight = [], 0
    for item in items:
        batch.append(item)
        if (weight := weight + get_weight(item)) >= min_weight:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _store_annotation(version_id: int, annotation: Annotation, suffix: str) -> None:
    row = StoredAnnotation(
        version_id=version_id, model=annotation.model + suffix, data=pack_annotation(annotation)
    )
    profile = {} if suffix else compute_syntactic_profile(annotation)
    with transaction.atomic():
        works = Work.objects.select_for_update().filter(text=version_id)
        stored_profile = works.values_list("profile", flat=True).first()
        if StoredTokens.objects.filter(version=version_id).exists():  # not purged in the meantime
            StoredAnnotation.objects.bulk_create([row], ignore_conflicts=True)
            works.update(profile=(stored_profile or {}) | profile)
