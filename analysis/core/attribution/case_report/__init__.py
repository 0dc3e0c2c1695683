"""The case report: the default verdict, with health checks, second opinions and robustness."""

from pydantic import Field

from analysis.core.attribution.case_report.agreement import (
    Stability,
    add_agreement,
    add_prior_sensitivity,
    measure_stability,
)
from analysis.core.attribution.case_report.omission import omit_each_work
from analysis.core.attribution.case_report.opinions import (
    Panel,
    add_rankings,
    build_model_opinion,
    list_training_texts,
)
from analysis.core.attribution.dataset import AttributionSettings, prepare_dataset
from analysis.core.attribution.judging import Judgement
from analysis.core.attribution.model import FeatureOptions
from analysis.core.attribution.results import CAVEATS, OpenSetCheck, build_result, judge_questioned
from analysis.core.attribution.ridge import build_ranking
from analysis.core.attribution.tables import MAX_ROWS
from analysis.core.case import Case
from analysis.core.context import Context
from analysis.core.method import Method, Parameters
from analysis.core.result import Finding, Result, Table
from analysis.core.verification import imposters
from corpus.text.errors import InputError, format_list
from corpus.text.grouping import group_by
from corpus.text.health import check_health
from corpus.text.health.issues import KINDS


class Settings(Parameters):
    unlisted_prior: float = AttributionSettings.model_fields["unlisted_prior"]  # type: ignore[assignment]
    words_only: bool = AttributionSettings.model_fields["words_only"]  # type: ignore[assignment]
    syntax: bool = Field(
        False,
        description="Add a second opinion from parts of speech. The first time, this downloads a "
        "spaCy model and parses every work, which takes minutes.",
    )


def run_case_report(case: Case, settings: Settings, context: Context) -> Result:
    if not case.questioned:
        raise InputError(
            "A case report needs a questioned work, and none is disputed or anonymous. Choose "
            "which are questioned.",
            code="no_questioned_works",
        )
    default_settings = AttributionSettings.parse_values(settings.model_dump(exclude={"syntax"}))
    dataset = prepare_dataset(case, default_settings, uses_background=True)
    options = FeatureOptions(settings.words_only, verse=True)
    model, judgements = judge_questioned(case.known, dataset, options, context)
    ranking, check = build_ranking(dataset, model, judgements), OpenSetCheck(model, [*judgements])
    result = build_result(dataset, ranking, check, default_settings, context)
    default_tables, result.tables = result.tables, {}

    panel, stabilities = Panel(), list[Stability]()
    uses_verse = all(judgement.model.verse for judgement in judgements)
    add_rankings(panel, case, settings.syntax, uses_verse, context)
    if any(j.model.style.words_only for j in judgements):
        panel.skipped["Words only"] = "The default model already ignores punctuation here."
    else:
        with panel.record_failure("Words only"):
            refitted = judge_questioned(
                case.known, dataset, FeatureOptions(True, verse=True), context
            )
            panel.opinions.append(build_model_opinion("Words only", *refitted))
    with panel.record_failure("Leaving out each known work"):
        stabilities = _measure_stabilities(case, result.findings, judgements, settings, context)
    default = build_model_opinion("Default model", model, judgements)
    add_agreement(result, default, panel, stabilities)
    add_prior_sensitivity(result, judgements)
    context.report_progress(0.98, "Checking the texts' health")
    _add_health(result, case)
    result.tables |= default_tables
    return result


def _measure_stabilities(
    case: Case,
    findings: list[Finding],
    judgements: list[Judgement],
    settings: Settings,
    context: Context,
) -> list[Stability]:
    """Test each text with the model that judged it, which depends on its typography."""
    stabilities, training = {}, list_training_texts(case)
    for indices in group_by(range(len(findings)), lambda i: judgements[i].model.options).values():
        model, texts = judgements[indices[0]].model, [findings[i].text for i in indices]
        results = omit_each_work(model, training, texts, context)
        for index, omissions in zip(indices, results, strict=True):
            stabilities[index] = measure_stability(
                findings[index], omissions, model.names, settings.unlisted_prior
            )
    return [stabilities[index] for index in range(len(findings))]


def _add_health(result: Result, case: Case) -> None:
    issues = check_health(list_training_texts(case) + case.questioned)
    result.metrics["health_issues"] = len(issues)
    if issues:
        rows = [(KINDS[issue.kind][0], issue.message, issue.remedy) for issue in issues]
        result.tables["health"] = Table(
            "Health of the texts", ["problem", "found", "remedy"], rows[:MAX_ROWS]
        )
        headings = dict.fromkeys(row[0][0].lower() + row[0][1:] for row in rows)
        result.warnings.append(
            f"The health checks found: {format_list(headings)}. See “Health of the texts”."
        )


METHOD = Method(
    name="case_report",
    task="attribute",
    title="Case report",
    description="Checks the texts' health, takes the verdict from the default model, and sets "
    "beside it the rankings of other methods. It then tries other settings, and leaves out each "
    "known work in turn.",
    parameters=Settings,
    function=run_case_report,
    main=("unlisted_prior", "words_only", "syntax"),
    caveats=CAVEATS,
    citations=(
        "Burrows, J. (2002). ‘Delta’: a measure of stylistic difference and a guide to likely "
        "authorship. Literary and Linguistic Computing 17(3), 267-287.",
        "Eder, M., Rybicki, J. and Kestemont, M. (2016). Stylometry with R: a package for "
        "computational text analysis. The R Journal 8(1), 107-121.",
        "Hoerl, A. E. and Kennard, R. W. (1970). Ridge regression: biased estimation for "
        "nonorthogonal problems. Technometrics 12(1), 55-67.",
        *imposters.METHOD.citations,
        "Tibshirani, R., Hastie, T., Narasimhan, B. and Chu, G. (2002). Diagnosis of multiple "
        "cancer types by shrunken centroids of gene expression. PNAS 99(10), 6567-6572.",
    ),
)
