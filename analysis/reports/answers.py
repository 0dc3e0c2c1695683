"""Headlines, probabilities and checks, derived from a run's stored results."""

import re
from collections import Counter
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from django.core.cache import cache
from django.db.models import Count
from django.utils.text import Truncator, get_text_list

from analysis.core.method import find_method
from analysis.experiments import CASE_REPORT
from analysis.models import Finding, Run, StoredTable
from corpus.text.errors import format_count, format_list
from corpus.text.grouping import group_by

MAX_BARS, MAX_NAMED_CANDIDATES = 5, 4
# A full stop after an initial or a short capitalised word, as in "Mrs.", ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b(?:Mrs|Rev|Mme)\.)(?<=\.) (?=[A-Z\d“])"
)
_BATCH_SUMMARY = re.compile(r"([\d,]+) texts are questioned\. (Attributed|Nearest|By none|Inconc)")
_DISCOVERY_SUMMARY = re.compile(
    r"Of the (?P<verdicts>[\d,]+ verdicts?), about (?P<errors>[\d.]+) can be expected to be wrong, "
    r"and (?P<standing>[\d,]+) stand at a false-discovery rate of (?P<rate>\S+%)\."
)
_CLOSED_SET_SENTENCE = re.compile(r"If a candidate wrote it, (.+? has (?:over |under )?\d+%)\. ?")
CLOSED_SET_NOTE = (
    "The first probability is the answer. The one for “if a candidate wrote it” holds only if "
    "other evidence rules out every unlisted author."
)
# The singular and plural clause for each verdict, in the order of the headline.
_CLAUSES = {
    "named": ("is attributed to {}", "are attributed to {}"),
    "nearest": ("is nearest to {}", "are nearest to {}"),
    "none": ("is by none of the candidates", "are by none of the candidates"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
}


@dataclass
class Answer:
    headline: str
    details: str
    reason: str = ""  # why there is no verdict, and what would help


def format_percentage(probability: float) -> str:
    """Format `probability` without rounding it to certainty."""
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "< 1%" if probability < 0.5 else "> 99%"


def split_headline(text: str) -> tuple[str, str]:
    """Return the first sentence of `text` and the remainder."""
    headline, *rest = _SENTENCE_END.split(text, maxsplit=1)
    return headline, "".join(rest)


def has_closed_set(text: str) -> bool:
    return bool(_CLOSED_SET_SENTENCE.search(text))


def remove_closed_set(text: str) -> str:
    """Remove the probability that assumes a listed author, which could be taken for the answer."""
    return _CLOSED_SET_SENTENCE.sub("", text).strip()


def describe_closed_set(finding: Finding) -> str:
    """Return the probability that `remove_closed_set` removes, with its assumption."""
    if not (match := _CLOSED_SET_SENTENCE.search(finding.sentence)):
        return ""
    return (
        "The answer allows for an unlisted author. If other evidence proves that a candidate "
        f"wrote the text, and only then, {match[1]}."
    )


def split_finding(finding: Finding) -> tuple[str, str]:
    """Split as `split_headline` does, but keep an estimated year together with its interval."""
    headline, details = split_headline(finding.sentence)
    if finding.year is not None and details:
        interval, details = split_headline(details)
        return f"{headline} {interval}", details
    return headline, details


def describe_finding(finding: Finding) -> Answer:
    """Return the first sentence of `finding`, extended by the comparison that it rests on."""
    values = finding.values
    headline, details = split_finding(finding)
    reason = values.get("reason", "")
    if not isinstance(reason, str) or reason not in details:
        reason = ""
    clause = ""
    if "probabilities" in values:
        names = list(finding.scores.values_list("candidate", flat=True)[: MAX_NAMED_CANDIDATES + 1])
        candidates = (
            get_text_list(names, "and")
            if len(names) <= MAX_NAMED_CANDIDATES
            else format_count(len(values["probabilities"]), "candidate")
        )
        clause = f", in a comparison of {candidates}" * (finding.verdict != "nearest")
        if dissenting := values.get("dissenting"):
            verb = "disagrees" if len(dissenting) == 1 else "disagree"
            clause += f"; {len(dissenting)} of {len(values['opinions'])} second opinions {verb}"
    elif finding.verdict in ("same", "different") and values.get("population"):
        population = values["population"].partition(" (")[0]  # without the list of names
        clause = (
            f": from even odds, the claim has a probability of "
            f"{format_percentage(finding.probability)} against {population}"
        )
    if clause:
        headline = f"{headline.removesuffix('.')}{clause}."
    return Answer(headline, remove_closed_set(details.replace(reason, "")), reason)


def describe_run(run: Run) -> Answer:
    """Return the answer of `run`. A batch's headline has the same counts as its summary."""
    if run.version.method == CASE_REPORT and run.findings.count() == 1:
        finding = run.findings.get()
        answer, remainder = describe_finding(finding), run.summary.rpartition(finding.sentence)[2]
        sentences = filter(None, (answer.reason, answer.details, remainder.strip()))
        return Answer(f"{finding.file}: {answer.headline}", " ".join(sentences))
    if not _BATCH_SUMMARY.match(run.summary):
        return Answer(*split_headline(remove_closed_set(run.summary)))
    # The summary's own counts, which the headline replaces, precede these sentences.
    details = re.search(r"(Of the [\d,]+ verdicts?,|With their works held out).*", run.summary)
    remainder = _DISCOVERY_SUMMARY.sub("", details[0] if details else "").strip()
    return Answer(_describe_batch(run), f"{explain_discoveries(run.summary)} {remainder}".strip())


def explain_discoveries(summary: str) -> str:
    """Explain why fewer verdicts may stand than were given, if `summary` counts them."""
    if not (match := _DISCOVERY_SUMMARY.search(summary)):
        return ""
    return (
        "Each verdict weighs one text alone. In all, about {errors} can be expected to be wrong. "
        "Only the surest verdicts stand, so that the expected share of wrong ones among them is at "
        "most {rate}."
    ).format_map(match)


def _describe_batch(run: Run) -> str:
    outcomes, clauses = _count_outcomes(run), []
    for verdict, templates in _CLAUSES.items():
        authors = Counter({name: n for (label, name), n in outcomes.items() if label == verdict})
        if count := authors.total():
            names = [
                f"{name} ({n:,})" if len(authors) > 1 else name for name, n in authors.most_common()
            ]
            label = (
                get_text_list(names, "and")
                if len(names) <= 3
                else f"{len(names):,} different authors"
            )
            clauses.append(f"{count:,} {templates[count > 1].format(label)}")
    if len(clauses) > 1:  # a clause may itself contain "and"
        clauses[-1] = f"and {clauses[-1]}"
    headline = f"Of {outcomes.total():,} texts, {', '.join(clauses)}"
    if contested := run.metrics.filter(name="contested_texts", value__gt=0).first():
        headline += f"; the methods disagree on {format_count(int(contested.value), 'text')}"
    if match := _DISCOVERY_SUMMARY.search(run.summary):
        headline += f". {_describe_standing(match)} at a false-discovery rate of {match['rate']}"
    return f"{headline}."


def _describe_standing(match: re.Match[str]) -> str:
    verdicts, count = match["verdicts"], match["standing"]
    if verdicts == "1 verdict":
        return "That verdict stands" if count == "1" else "That verdict does not stand"
    clause = {"0": "none stands", "1": "1 stands"}.get(count, f"{count} stand")
    return f"Of the {verdicts}, {clause}"


def _count_outcomes(run: Run) -> Counter[tuple[str, str]]:
    """Count texts by verdict and author. Joined texts have a finding each, but count once."""
    fields = ["verdict", "author"]
    if run.version.parameters.get("join"):
        fields.append("values__joined")
    outcomes = Counter[tuple[str, str]]()
    for row in run.findings.order_by().values(*fields).annotate(count=Count("pk")):
        outcomes[row["verdict"], row["author"]] += row["count"] // (row.get("values__joined") or 1)
    return outcomes


def shorten_summary(run: Run) -> str:
    """Return the answer for a list. A batch's headline is cached, since it takes queries."""
    if _BATCH_SUMMARY.match(run.summary):
        key = f"headline:{run.pk}:{run.ended.isoformat()}"  # a restore may reuse the id
        return cache.get_or_set(key, lambda: _describe_batch(run), None)
    summary = remove_closed_set(run.summary) or f"{run.get_status_display()}. {run.error}"
    return Truncator(summary).chars(200)


def describe_models(run: Run) -> str:
    """Name both models if the method ranks the candidates and the default model judges them."""
    version, default = run.version, find_method("attribute")
    if version.experiment.task != "attribute" or version.method in (default.name, "length_study"):
        return ""
    if not version.parameters.get("open_set") or not run.findings.exists():
        return ""
    title = find_method("attribute", version.method).title
    ranker = "A vote of all the settings" if version.method == "tune" else title
    return (
        f"Two models are at work. {ranker} ranks the "
        f"candidates. The verdict, with its probabilities, comes from the default model "
        f"({default.title}), which also allows for an unlisted author and may prefer another "
        "candidate."
    )


def describe_capitalised_share(finding: Finding) -> str:
    if (share := finding.values.get("capitalised_share")) is None:
        return ""
    first, second = finding.scores.values_list("candidate", flat=True)[:2]
    amount = {0: "none", 1: "all"}.get(share, f"about {share:.0%}")
    return f"Names and other capitalised words give {amount} of the lead of {first} over {second}."


def list_probabilities(finding: Finding) -> list[dict[str, Any]]:
    """Return bars for the most probable candidates, the remaining ones and an unlisted author."""
    if finding.verdict in ("same", "different") and finding.probability is not None:
        probability = finding.probability
        return [
            {
                "name": finding.author or "The same author",
                "value": probability,
                "is_candidate": True,
            },
            {"name": "Another writer", "value": 1 - probability, "is_candidate": False},
        ]
    if not (probabilities := finding.values.get("probabilities")):
        return []
    names = finding.scores.values_list("candidate", flat=True)
    ranked = sorted(zip(names, probabilities, strict=False), key=lambda pair: -pair[1])
    rows = [(name, value, True) for name, value in ranked[:MAX_BARS]]
    if other_count := len(probabilities) - len(rows):
        remainder = max(sum(probabilities) - sum(row[1] for row in rows), 0)
        rows.append((format_count(other_count, "other candidate"), remainder, False))
    if unlisted := finding.values.get("unlisted_probability"):
        rows.append(("An unlisted author", unlisted, False))
    return [dict(zip(("name", "value", "is_candidate"), row, strict=True)) for row in rows]


def list_checks(finding: Finding) -> list[tuple[str, str]]:
    """Return the label and value of each test of the default model at this text's length."""
    rates, checks = finding.values.get("reliability"), []
    if not rates or "passages" not in rates:
        return []
    passages = f"{rates['passages']:,} held-out passages"
    if rates.get("words"):
        passages += f" of about {rates['words']:,} words"
    checks.append(
        (f"True author first by the default model, in {passages}", f"{rates['accuracy']:.0%}")
    )
    checks.append(("Of those passages, given the wrong name", f"{rates['named_wrongly']:.0%}"))
    if "outsiders_named" in rates:
        checks.append(("Passages by an outsider given a name", f"{rates['outsiders_named']:.0%}"))
    if "rival_count" in finding.values:
        count, rivals = finding.values["rival_count"], finding.values["rivals"]
        names = f": {format_list(rivals)}" * (0 < count <= 3)
        checks.append((f"Comparable rivals{names}", f"{count:,}"))
    return checks


def select_rows(table: StoredTable | None, findings: list[Finding]) -> list[list[dict[str, Any]]]:
    """Return the rows of `table` about each of `findings`, which may concern parts of one work."""
    if table is None or not {"work", "text"} <= set(table.columns):
        return [[] for _ in findings]
    work_ids, work_index = {finding.work_id for finding in findings}, table.columns.index("work")
    rows = (row for row in table.get_rows() if row[work_index] in work_ids)
    records = (dict(zip(table.columns, row, strict=True)) for row in rows)
    records_by_work = group_by(records, itemgetter("work"))
    return [
        [
            record
            for record in records_by_work.get(finding.work_id, [])
            if record["text"].endswith(finding.file) or "joined" in finding.values
        ]
        for finding in findings
    ]


def mark_standing(findings: list[Finding], table: StoredTable | None) -> None:
    """Set each finding's `stands` from the false-discovery `table`, or to None without a row."""
    for finding, rows in zip(findings, select_rows(table, findings), strict=True):
        finding.stands = rows[0].get("stands") if rows else None
