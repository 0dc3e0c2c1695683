"""The tables and charts that every attribution run shows."""

from collections import Counter, defaultdict

import numpy as np

from analysis.core.attribution.dataset import AttributionDataset, get_field_values
from analysis.core.attribution.findings import Answer
from analysis.core.attribution.judging import measure_reliability
from analysis.core.attribution.model import Model
from analysis.core.attribution.ranking import Ranking
from analysis.core.evaluation import compute_balanced_weights
from analysis.core.result import Chart, Layer, Result, Table

MAX_ROWS = 3000
MAX_CHARTED_TEXTS, MAX_RIVAL_COLUMNS = 40, 12
RATE_LABELS = {
    "accuracy": "true author first",
    "named_rightly": "named rightly",
    "named_wrongly": "named wrongly",
    "refused_wrongly": "wrongly given to none",
    "outsiders_named": "outsiders named",
}


def add_answers(result: Result, answers: list[Answer], names: list[str]) -> None:
    if not answers:
        return
    rows = []
    for answer in answers[:MAX_ROWS]:
        text, values = answer.text, answer.values
        row = {"work": text.work, "text": text.name, "words": text.words, "verdict": answer.verdict}
        row["first"], row["probability"] = values["first"], values["probability"]
        row["unlisted author's probability"] = values["unlisted_probability"]
        row["probability if a candidate wrote it"] = values["closed_set_probability"]
        for rank, (name, score) in zip(("first", "second"), answer.scores, strict=False):
            row |= {rank: name, f"{rank}'s {values['score_name']}": score}
        if "latent_author" in values:
            row["latent author's probability"] = values["latent_author"]
        if equal_priors := values.get("equal_priors"):
            row["first under equal priors"] = equal_priors[0]["candidate"]
            row["probability under equal priors"] = equal_priors[0]["score"]
        rows.append(row)
    note = "The columns after the three probabilities are the method's own, among the candidates."
    result.tables["answers"] = Table.from_records("Answers", rows, note=note)

    score_name = answers[0].values["score_name"]
    charted = [a for a in answers if a.values["score_name"] == score_name][:MAX_CHARTED_TEXTS]
    points = [
        {"text": answer.text.name, "candidate": candidate, score_name: score}
        for answer in charted
        for candidate, score in answer.scores[: 12 if len(answers) == 1 or len(names) <= 8 else 2]
    ]
    result.tables["scores"] = Table.from_records("Scores", points, shown=False)
    y_column = "candidate" if len(answers) == 1 else "text"
    layer = Layer("point", "scores", score_name, y_column, colour="candidate", style={"size": 90})
    note = f"{'Smaller' if score_name == 'distance' else 'Larger'} is nearer. "
    note += "Someone always leads, even if none of them wrote the text, so go by the verdict."
    note += f" The first {len(charted)} texts are shown." * (len(charted) < len(answers))
    result.charts.append(Chart("The leading candidates", [layer], note, y={"title": None}))


def add_reliability(result: Result, model: Model) -> None:
    """Add the verdict's rates on the known works, at each length."""
    rows, points = list[dict[str, object]](), []
    previous_words = 0.0
    for length, trial in model.trials.items():
        if np.median(trial.word_counts) <= 1.2 * previous_words:
            continue
        rates = measure_reliability(model, model.get_calibrator(length))
        previous_words = word_count = rates["words"]
        percentages = {v: round(100 * rates[k], 1) for k, v in RATE_LABELS.items() if k in rates}
        points += [[word_count, outcome, percent] for outcome, percent in percentages.items()]
        rows.append({"words": word_count, "passages": rates["passages"], **percentages})
        if "outsider_authors" in rates:
            rows[-1]["outsiders ever named"] = (
                "{outsider_authors_named} of {outsider_authors} authors".format(**rates)
            )
            rows[-1]["90% interval of outsiders named"] = (
                "{outsiders_named_low:.0%} to {outsiders_named_high:.0%}".format(**rates)
            )
    note = (
        "Percentages of passages from your known works, by the default model at an unlisted_prior "
        "of 0.5. Each passage's work was held out, so with few works per author the real model "
        "does better. "
    )
    if len(model.names) > 2:
        note += "An outsider is an author who was left out altogether."
    else:
        note += "Measuring how often an outsider is named takes a third author."
    title = "How reliable the verdict is here"
    result.tables["reliability"] = Table.from_records(title, rows, note=note)
    columns = ["words", "outcome", "percent"]
    result.tables["lengths"] = Table("Reliability by length", columns, points, shown=False)
    if not model.options.counts_only:
        result.charts.append(
            build_length_chart("How short is too short", "lengths", "outcome", note)
        )


def build_length_chart(title: str, table: str, colour: str, note: str) -> Chart:
    line = Layer("line", table, "words", "percent", colour=colour, style={"point": True})
    x_axis = {"scale": {"type": "log", "nice": False}}
    return Chart(title, [line], note, x_axis, {"scale": {"domain": [-3, 103], "nice": False}})


def add_confusion(result: Result, ranking: Ranking, names: list[str]) -> None:
    labels, predictions = ranking.true_labels, ranking.predicted_labels
    is_correct = labels == predictions
    result.metrics["accuracy"] = float(is_correct.mean())
    result.metrics["balanced_accuracy"] = float(compute_balanced_weights(labels) @ is_correct)
    pairs = Counter(zip(labels.tolist(), predictions.tolist(), strict=True))
    title = f"Held-out {ranking.sample_name}"
    if len(names) ** 2 > MAX_ROWS:
        errors = [(names[a], names[b], count) for (a, b), count in pairs.most_common() if a != b]
        columns = ["true author", "put first", "times"]
        result.tables["confusion"] = Table(f"{title}: commonest mistakes", columns, errors[:200])
        return
    matrix = [[pairs[a, b] for b in range(len(names))] for a in range(len(names))]
    note = "Rows are the true authors, and columns the authors put first."
    result.tables["confusion"] = Table(title, names, matrix, index=names, note=note)
    rows = [(names[a], names[b], "right" if a == b else "wrong", n) for (a, b), n in pairs.items()]
    rows.sort(key=lambda row: row[2])
    columns = ["true author", "put first", "outcome", "times"]
    result.tables["outcomes"] = Table(title, columns, rows, shown=False)
    cell = "outcomes", "put first", "true author"
    layers = [
        Layer("rect", *cell, colour="outcome", style={"opacity": 0.35}),
        Layer("text", *cell, text="times", style={"fontSize": 11 if len(names) <= 30 else 7}),
    ]
    axis = {"scale": {"domain": names}, "axis": {"grid": True, "tickBand": "extent"}}
    note = "How often each author came first while the work was hidden from the model."
    result.charts.append(
        Chart(title, layers, note, axis | {"title": "Put first"}, axis | {"title": "True author"})
    )


def build_group_errors(dataset: AttributionDataset, ranking: Ranking, field: str) -> Table:
    """Break each author's held-out errors down by the catalogue `field`."""
    values = get_field_values(dataset.known, field)
    groups = [(str(text.author), values[text]) for text in dataset.known]
    predictions: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for index, label in zip(ranking.text_indices, ranking.predicted_labels, strict=True):
        predictions[groups[index]][dataset.names[label]] += 1
    errors = Counter[str]()
    for (author, _), counts in predictions.items():
        errors.update({name: count for name, count in counts.items() if name != author})
    rivals = dataset.names
    if len(rivals) > MAX_RIVAL_COLUMNS:
        rivals = sorted(name for name, _ in errors.most_common(MAX_RIVAL_COLUMNS))

    rows = []
    # An untested group keeps its row, or it would look like one without errors.
    for (author, value), work_count in sorted(Counter(groups).items()):
        counts = predictions[author, value]
        total = counts.total()
        cells = [total - counts[author], *(None if n == author else counts[n] for n in rivals)]
        percentages = [100 * n / total if total and n is not None else None for n in cells]
        rows.append([author, value, work_count, total, *percentages])
    return Table(
        f"Held-out errors by {field}",
        ["true author", "value", "works", "tested", "% wrong", *(f"% {n} first" for n in rivals)],
        rows,
        note=f"What was tested: {ranking.sample_name}. The percentages say who ranked first, which "
        "is not yet a verdict. A percentage of few tests is rough."
        + f" Only the {len(rivals)} candidates most often put first wrongly have a column."
        * (len(rivals) < len(dataset.names)),
    )
