"""The stresses, metre and rhyme scheme of each verse line, and each author's stress profile."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pydantic import Field

from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.method import Method, Parameters
from analysis.core.result import Chart, Layer, Result, Table
from corpus.text.errors import format_count, format_list
from corpus.text.grouping import sample_evenly
from corpus.text.verse.lines import is_run_on
from corpus.text.verse.poems import ScannedLine, learn_rhymes, scan_text

LINE_COLUMNS = ("file", "line", "text", "stress", "metre", "rhyme")
MIN_PROFILE_LINES = 10
MAX_POSITION, MAX_PROFILES, MAX_LEARNING_TEXTS = 16, 12, 2000


class Settings(Parameters):
    markup: bool = Field(
        True, description="Use the editor's met, real and rhyme where a TEI file has them."
    )
    max_lines: int = Field(
        100_000,
        ge=1,
        le=500_000,
        description="The most lines to list. The summaries and profiles count every line.",
    )


@dataclass
class Profile:
    """The counts of a set of lines, by metre."""

    line_counts: Counter[str | None] = field(default_factory=Counter)
    syllable_counts: Counter[tuple[str | None, int]] = field(default_factory=Counter)
    stress_counts: Counter[tuple[str | None, int]] = field(default_factory=Counter)

    def add_lines(self, lines: list[ScannedLine]) -> None:
        for (metre, stress), count in Counter((x.metre, x.stress or "") for x in lines).items():
            self.line_counts[metre] += count
            for position, mark in enumerate(stress[:MAX_POSITION], start=1):
                self.syllable_counts[metre, position] += count
                self.stress_counts[metre, position] += count * (mark == "+")


def run_scansion(case: Case, settings: Settings, context: Context) -> Result:
    context.report_progress(0, "Learning rhymes")
    learnt = learn_rhymes(sample_evenly(case.known, MAX_LEARNING_TEXTS))
    profiles: defaultdict[str, Profile] = defaultdict(Profile)
    rows: list[tuple[object, ...]] = []
    stanza_rows: list[tuple[str, int]] = []
    works, prose_names, texts = [], [], case.texts
    for index, text in enumerate(texts):
        context.report_progress(index / len(texts), "Scanning the verse")
        if not (lines := list(scan_text(text, learnt, settings.markup))):
            prose_names.append(text.name)
            continue
        profiles[text.author or text.name].add_lines(lines)
        works.append({"work": text.work, "file": text.name} | _summarise_lines(lines))
        for number, x in enumerate(lines[: settings.max_lines - len(rows)], start=1):
            rows.append((text.name, number, x.line.text, x.stress, x.metre, x.rhyme))
            if number == 1 or x.line.stanza != lines[number - 2].line.stanza:
                stanza_rows.append((text.name, number))

    if not works:
        return Result(
            "No verse was found. Import verse as TEI with <l> elements, or as plain text with one "
            "line of verse on each line.",
            metrics={"lines": 0},
            tables={"lines": Table("Lines", LINE_COLUMNS, [], shown=False)},
        )
    line_count = sum(profile.line_counts.total() for profile in profiles.values())
    result = Result(
        f"Found {format_count(line_count, 'verse line')} in {format_count(len(works), 'text')}.",
        metrics={"lines": line_count},
        tables={
            "works": Table.from_records("Verse by work", works),
            "lines": Table(
                "Lines", LINE_COLUMNS, rows, note="+ is a stressed syllable, and - an unstressed."
            ),
            "stanzas": Table("First lines of stanzas", ("file", "line"), stanza_rows, shown=False),
        },
    )
    if prose_names:
        result.warnings.append(f"No verse was found in {format_list(prose_names, 4)}.")
    if line_count > len(rows):
        result.warnings.append(f"Only the first {len(rows):,} lines are listed. Raise max_lines.")
    _add_profiles(result, profiles)
    return result


def _summarise_lines(lines: list[ScannedLine]) -> dict[str, object]:
    metres = Counter(line.metre for line in lines)
    rhymed_count = sum(n for n in Counter(line.rhyme for line in lines).values() if n > 1)
    return {
        "lines": len(lines),
        "metre": metres.most_common(1)[0][0],
        "rhymed %": round(100 * rhymed_count / len(lines), 1),
        "run-on %": round(100 * sum(is_run_on(x.line.text) for x in lines) / len(lines), 1),
    }


def _add_profiles(result: Result, profiles: dict[str, Profile]) -> None:
    """Compare the lines of the commonest metre, since positions mean nothing across metres."""
    totals = sum((profile.line_counts for profile in profiles.values()), Counter[str | None]())
    if not (metre := next((name for name, _ in totals.most_common() if name), None)):
        result.summary += " Stress and metre are computed for metrical English verse only."
        return
    result.summary += f" The commonest metre is {metre} ({totals[metre] / totals.total():.0%})."
    names = sorted(profiles, key=lambda name: -profiles[name].line_counts[metre])[:MAX_PROFILES]
    min_count = min(MIN_PROFILE_LINES, profiles[names[0]].line_counts[metre])
    names = [name for name in names if profiles[name].line_counts[metre] >= min_count]
    rows = [
        (name, position, round(100 * profile.stress_counts[metre, position] / count, 1), count)
        for name in sorted(names)
        for profile in [profiles[name]]
        for position in range(1, MAX_POSITION + 1)
        if 2 * (count := profile.syllable_counts[metre, position]) > profile.line_counts[metre]
    ]
    if not rows:
        return
    columns = "author", "syllable", "stressed %", "lines"
    result.tables["stress_profiles"] = Table("Stress profiles", columns, rows, shown=False)
    result.charts.append(
        Chart(
            f"Stress by position in {metre}",
            [
                Layer(mark, "stress_profiles", x="syllable", y="stressed %", colour="author")
                for mark in ("line", "point")
            ],
            note=f"How often each syllable is stressed, for up to {MAX_PROFILES} authors or "
            "unattributed texts with the most such lines.",
            x={"axis": {"tickMinStep": 1}},
            y={"scale": {"domain": [0, 100]}},
        )
    )


METHOD = Method(
    name="scansion",
    task="explore",
    title="Scansion",
    description="Marks the stresses, metre and rhyme scheme of verse, and compares how often "
    "each author stresses each syllable of the line.",
    parameters=Settings,
    function=run_scansion,
    main=("markup",),
    caveats=("Computed stress is one reading of an English line. An editor may hear another.",),
)
