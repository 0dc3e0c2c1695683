"""The run page: headlines, evidence and remedies."""

import ast
import io
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command
from django.urls import reverse

import analysis
from analysis.admin import remedies
from analysis.admin.passages import find_passage_starts
from analysis.admin.remedies import list_remedies
from analysis.experiments import ExperimentSpec, WorkSelection, create_experiment_version
from analysis.models import Finding, Run
from analysis.reports.answers import describe_run, shorten_summary, split_finding, split_headline
from analysis.reports.downloads import render_report
from analysis.reports.tables import replace_setting_syntax
from analysis.runner import run_in_process
from analysis.templatetags.results import explain_terms
from corpus.text.languages import get_function_words
from tests.support.fixtures import run_command
from tests.support.pages import get_page_text, parse_html


@pytest.mark.parametrize(
    "headline", ["Attributed to Mrs. Gaskell (79%).", "Nearest to J. Smith.", "It misses by 0.4."]
)
def test_headline_is_first_sentence(headline):
    assert split_headline(f"{headline} More. Text.") == (headline, "More. Text.")


def test_dating_headline_includes_interval():
    headline = "Its style points to about 1852. But no year of 1830–1870 can be ruled out."
    assert split_finding(Finding(sentence=f"{headline} More.", year=1852)) == (headline, "More.")


def test_passages_are_centred_and_disjoint():
    weights = np.zeros(1000)
    weights[[100, 500, 800]] = 1, 2, -1
    # The windows of 60 words that contain word 500 start at 441 to 500.
    assert find_passage_starts(weights, (1, 1, 1, -1)) == [(1, 470), (1, 70), (-1, 770)]


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        (0.5, "3 stand at a false-discovery rate of 50%."),
        (1e-4, "none stands at a false-discovery rate of 0.01%."),
    ],
)
def test_batch_headline_and_report_have_the_counts_of_the_summary(small, rate, expected):
    output = run_command("attribute", "--corpus", "small", "--set", f"false_discovery_rate={rate}")
    run = Run.objects.get(pk=output["id"])
    assert "Attributed: 2 (Ash 1, Birch 1)" in output["summary"]
    assert describe_run(run).headline == (
        "Of 3 texts, 2 are attributed to Ash (1) and Birch (1), and 1 is by none of the "
        f"candidates. Of the 3 verdicts, {expected}"
    )
    assert shorten_summary(run) == describe_run(run).headline
    run.charts = []  # they are slow to render
    assert render_report(run).count("named; does not stand") == (2 if rate < 0.5 else 0)


def test_batch_headline_counts_joined_texts_once(small):
    small.works.filter(path__in=["Ash_0.txt", "Ash_1.txt"]).update(group="pair")
    names = "Ash_0.txt", "Ash_1.txt", "Disputed_1.txt"
    options = [f"--questioned={name}" for name in names] + ["--candidate=Ash", "--candidate=Birch"]
    output = run_command("attribute", "--corpus=small", "--set=join=group", *options)
    assert output["summary"].startswith("2 texts") and len(output["findings"]) == 3
    assert describe_run(Run.objects.get()).headline == (
        "Of 2 texts, 1 is attributed to Birch, and 1 is inconclusive. That verdict stands at a "
        "false-discovery rate of 10%."
    )


def test_finding_leads_with_one_probability_and_with_function_words(admin_client, finding_run):
    finding = finding_run.findings.get(file="Disputed_0.txt")
    assert "If a candidate wrote it, Ash has over 99%." in finding.sentence
    url = reverse("admin:analysis_run_change", args=[finding_run.pk])
    response = admin_client.get(url, {"finding": finding.pk})
    page = parse_html(response)
    assert "over 99%" not in page.find_class("conclusion")[0].text_content()
    assert "Ash has over 99%." in page.get_element_by_id("closed-set").text_content()
    open_words = page.xpath("//td[@class='feature'][not(ancestor::details)]//text()")
    folded_words = page.xpath("//details//td[@class='feature']//text()")
    assert open_words and set(open_words) <= get_function_words("en")
    assert folded_words and get_function_words("en").isdisjoint(folded_words)


def test_command_explains_the_second_probability_and_the_verdicts_that_stand(finding_run):
    output = io.StringIO()
    call_command("show", finding_run.pk, stdout=output)
    assert "The first probability is the answer" in output.getvalue()
    assert "Only the surest verdicts stand" in output.getvalue()


def test_term_in_a_table_cell_is_explained():
    assert "<dt>Delta</dt>" in explain_terms("<td>Delta</td><td>100%</td>")


def test_every_remedy_phrase_occurs_in_a_message():
    """Rewording a message must not silently remove its button."""
    paths = [*Path(analysis.__file__).parent.glob("*.py")]
    paths += Path(analysis.__file__).parent.glob("core/**/*.py")
    messages = "\n".join(
        node.value.lower()
        for path in paths
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    phrases = chain(
        *remedies.FORM_REMEDIES.values(),
        remedies.IMPORT_PHRASES,
        remedies.WORDS_ONLY_PHRASES,
        [remedies.EXCLUSION_PHRASE],
    )
    assert [phrase for phrase in phrases if phrase not in messages] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Set sampling=consecutive.", "Set “Sampling” as “consecutive”."),
        ("Use words_only=true, or words_only.", "Use “Words only” on, or “Words only”."),
        ("See words_only.txt, sampling and p=1.", "See words_only.txt, sampling and p=1."),
    ],
)
def test_setting_syntax_is_replaced_with_labels(text, expected):
    assert replace_setting_syntax(text, {"sampling", "words_only"}) == expected


def test_single_leaf_remedy_is_a_button_that_reruns(admin_client, small):
    options = "--method=guide", "--set=leaf_size=100", "--set=features=5", "--questioned=Oak_3.txt"
    run_id = run_command("date", "--corpus=small", *options)["id"]
    page = admin_client.get(reverse("admin:analysis_run_change", args=[run_id]))
    (conclusion,) = parse_html(page).find_class("conclusion")
    assert "single leaf" in conclusion.text_content() and "sampling=" not in get_page_text(page)
    actions = conclusion.xpath(".//button/@value")
    assert actions == ["sampling=consecutive", "aggregate=year"]
    url = reverse("admin:analysis_run_act", args=[run_id])
    for action in ("sampling=nonsense", "nonsense=true", actions[0]):
        admin_client.post(url, {"do": action})
    assert Run.objects.exclude(pk=run_id).get().version.parameters["sampling"] == "consecutive"


def test_delta_batch_names_both_models_and_offers_remedies(admin_client, admin_user, small):
    options = "--method", "delta", "--set", "false_discovery_rate=0.0001"
    run = Run.objects.get(pk=run_command("attribute", "--corpus", "small", *options)["id"])
    url = reverse("admin:analysis_run_change", args=[run.pk])
    page = admin_client.get(url, {"order": "-file"})
    assert "Delta ranks the candidates" in get_page_text(page)
    assert "none stands" in parse_html(page).get_element_by_id("answer").text
    assert [row.file for row in page.context["findings"]] == [f"Disputed_{n}.txt" for n in "210"]

    page = admin_client.get(url, {"finding": run.findings.get(file="Disputed_0.txt").pk})
    assert "this verdict does not stand" in get_page_text(page)
    assert sum(bar["value"] for bar in page.context["bars"]) == pytest.approx(1)

    reason = "What would help: another known work by Ash; comparable authors. Use a like edition."
    background, works, words_only = list_remedies(reason, run.version, admin_user)
    assert background.url.endswith("/edit/#background") and works.url.endswith("?corpus=small")
    admin_client.post(reverse("admin:analysis_run_act", args=[run.pk]), {"do": words_only.action})
    assert Run.objects.latest("pk").version.parameters == run.version.parameters | {
        "words_only": True
    }


def test_training_copy_is_excluded_by_button(admin_client, small, small_directory, tmp_path):
    (tmp_path / "copy.txt").write_text((small_directory / "Ash_1.txt").read_text())
    run_command("import", tmp_path, "--corpus", "small")
    selection = WorkSelection([small.pk], questioned=["copy.txt"])
    run = run_in_process(create_experiment_version(ExperimentSpec("attribute", selection)))
    page = admin_client.get(reverse("admin:analysis_run_change", args=[run.pk]))
    (remedy,) = page.context["remedies"]
    admin_client.post(reverse("admin:analysis_run_act", args=[run.pk]), {"do": remedy.action})
    assert Run.objects.latest("pk").version.choice["where"] == ["file!=Ash_1.txt"]
