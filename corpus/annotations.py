"""Queue, execute and serialize annotation jobs."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypedDict, cast

from accounts.models import User
from corpus.content import StoredContent, annotate_contents, iter_weighted_batches
from corpus.content_batch import BATCH_WORDS
from corpus.jobs.queue import Progress, cancel_job
from corpus.models import AnnotationJob, Corpus, StoredAnnotation
from corpus.models.jobs import JobStatus
from corpus.snapshots import load_current_texts
from corpus.surprisal import get_scored_versions, score_corpus
from corpus.text.errors import InputError, format_count
from corpus.text.parser import LABELS

PARSE, SURPRISAL = "parse", "surprisal"  # the values of AnnotationJob.Kind


class AnnotatedTokenData(TypedDict):
    start: int
    form: str
    lemma: str
    pos: str
    tag: str
    morphology: str
    dependency: str
    head: int
    sentence_start: bool


class AnnotationData(TypedDict):
    model: str | None
    count: int
    tokens: list[AnnotatedTokenData]


class AnnotationStatusData(TypedDict):
    corpus: str
    works: int
    annotated: int
    status: JobStatus | None
    progress: float
    error: str
    error_code: str
    """A stable identifier of the kind of error. Empty unless the job failed."""


def is_annotated(content: StoredContent) -> bool:
    with suppress(InputError):  # its language has no model
        return bool(content.stored_models) and content.get_annotator() in content.stored_models
    return False


def serialize_tokens(content: StoredContent, offset: int, limit: int) -> AnnotationData:
    """Return `limit` annotated tokens from `offset`. `head` is a zero-based token index."""
    if not is_annotated(content):
        return {"model": None, "count": 0, "tokens": []}
    annotation, text = content.get_annotation(), content.get_text()
    tokens: list[Any] = [
        {
            "start": (start := int(annotation.starts[i])),
            "form": text[start : start + int(annotation.lengths[i])],
            **{label: annotation.strings[getattr(annotation, label)[i]] for label in LABELS},
            "head": i + int(annotation.head[i]),
            "sentence_start": bool(annotation.sentence_start[i]),
        }
        for i in range(len(annotation.starts))[offset : offset + limit]
    ]
    return {"model": annotation.model, "count": len(annotation.starts), "tokens": tokens}


def request_annotation(
    corpus: Corpus, user: User | None = None, kind: str = PARSE
) -> AnnotationJob:
    """Return the queued job of `corpus`, creating one if there is none."""
    queued_job = corpus.annotation_jobs.filter(
        kind=kind, status=AnnotationJob.Status.QUEUED
    ).first()
    return queued_job or corpus.annotation_jobs.create(kind=kind, requested_by=user)


def cancel_annotation(corpus: Corpus, kind: str = PARSE) -> None:
    for job in corpus.annotation_jobs.filter(kind=kind, status__in=AnnotationJob.ACTIVE):
        cancel_job(job)


def serialize_annotation_status(corpus: Corpus, kind: str = PARSE) -> AnnotationStatusData:
    job = corpus.annotation_jobs.filter(kind=kind).order_by("pk").last()
    texts = corpus.works.filter(text__counts_only=False, text__stored_tokens__isnull=False)
    annotated = texts.filter(
        text__in=get_scored_versions()
        if kind == SURPRISAL
        else StoredAnnotation.objects.values("version")
    )
    return {
        "corpus": corpus.name,
        "works": texts.count(),
        "annotated": annotated.count(),
        "status": job.status if job else None,
        "progress": job.progress if job else 0.0,
        "error": job.error if job else "",
        "error_code": job.error_code if job else "",
    }


def annotate_corpus(job: AnnotationJob, report: Progress) -> Callable[[], dict[str, Any]]:
    """Annotate the texts of `job.corpus`. A text without a model does not block the others."""
    if job.kind == SURPRISAL:
        return score_corpus(job, report)
    pending_texts, error_counts = defaultdict(list), Counter[str]()
    for text in load_current_texts(job.corpus.works.filter(text__counts_only=False)):
        content = cast(StoredContent, text.content)
        try:
            if (model := content.get_annotator()) not in content.stored_models:
                pending_texts[model].append(text)
        except InputError as error:
            error_counts[str(error)] += 1

    total_words = sum(text.words for texts in pending_texts.values() for text in texts)
    annotated_words = 0
    for texts in pending_texts.values():
        remaining_count = len(texts)
        try:
            for batch in iter_weighted_batches(texts, lambda text: text.words, BATCH_WORDS):
                contents = [cast(StoredContent, text.content) for text in batch]
                report(annotated_words / total_words, f"Annotating {batch[0].name}")
                for text, _ in zip(batch, annotate_contents(contents), strict=True):
                    annotated_words += text.words
                    remaining_count -= 1
                    report(annotated_words / total_words, f"Annotated {text.name}")
        except InputError as error:
            error_counts[str(error)] += remaining_count
    if error_counts:
        lines = (
            f"Not annotated: {format_count(work_count, 'work')}. {message}"
            for message, work_count in error_counts.items()
        )
        raise InputError("\n".join(lines), code="annotation_failed")
    return dict
