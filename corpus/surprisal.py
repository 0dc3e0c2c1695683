"""Store, compute and serialize the language-model scores of the catalogue's texts."""

from collections.abc import Callable
from typing import Any, TypedDict

from django.db.models import F, QuerySet

from corpus.content import StoredContent
from corpus.jobs.queue import Progress
from corpus.models import AnnotationJob, StoredScores
from corpus.snapshots import load_current_texts
from corpus.text.language_model.loading import get_language_model
from corpus.text.language_model.scoring import load_scores, store_scores


class ScoredTokenData(TypedDict):
    start: int
    form: str
    """A token of the model, with the whitespace before it."""
    surprisal: float
    """In bits."""
    entropy: float
    """The surprisal that the model expected, in bits."""
    variance: float
    """Of the surprisal, under the model's distribution."""
    rank: int
    """1 for the token that the model found most probable."""


class SurprisalData(TypedDict):
    model: str | None
    count: int
    tokens: list[ScoredTokenData]


def get_scored_versions() -> QuerySet[StoredScores]:
    """Return the ids of the text versions that the configured model has scored completely."""
    rows = StoredScores.objects.filter(model=get_language_model().key, digest=F("version__digest"))
    return rows.values("version")


def serialize_scores(content: StoredContent, offset: int, limit: int) -> SurprisalData:
    """Return `limit` scored tokens from `offset`."""
    if not get_scored_versions().filter(version=content.version).exists():
        return {"model": None, "count": 0, "tokens": []}
    model, text = get_language_model(), content.get_text()
    scores = load_scores(content, model)
    bounds = [0, *scores.ends.tolist()]
    tokens: list[ScoredTokenData] = [
        {
            "start": bounds[i],
            "form": text[bounds[i] : bounds[i + 1]],
            "surprisal": round(float(scores.surprisal[i]), 3),
            "entropy": round(float(scores.entropy[i]), 3),
            "variance": round(float(scores.variance[i]), 3),
            "rank": int(scores.rank[i]),
        }
        for i in range(len(scores))[offset : offset + limit]
    ]
    return {"model": model.key, "count": len(scores), "tokens": tokens}


def score_corpus(job: AnnotationJob, report: Progress) -> Callable[[], dict[str, Any]]:
    works = job.corpus.works.filter(text__counts_only=False, text__stored_tokens__isnull=False)
    texts = load_current_texts(works.exclude(text__in=get_scored_versions()))
    store_scores([text.content for text in texts], get_language_model(), report)
    return dict
