"""Verdicts with the real default model, and the evidence and thresholds by hand."""

from dataclasses import replace

import lxml.html
import numpy as np
import pytest

from analysis.core.case import Case
from analysis.core.exploration import machine_text
from analysis.core.machine_text.calibration import (
    Calibration,
    compute_upper_bound,
    load_calibration,
)
from analysis.core.machine_text.evidence import Evidence, compute_evidence
from analysis.core.machine_text.verdicts import judge_evidence
from analysis.models import Finding
from corpus.text.document import create_text
from corpus.text.language_model.loading import DEFAULT_MODEL, MODEL_VARIABLE
from corpus.text.language_model.scores import TokenScores
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.synthetic import generate_text

# Written by a language model.
MACHINE = """Regular exercise plays a crucial role in maintaining both physical and mental
well-being. Engaging in consistent activity strengthens the cardiovascular system, improves
flexibility, and reduces the risk of chronic conditions such as diabetes and obesity. Furthermore,
it has a profound impact on emotional health, as it alleviates stress, enhances mood, and promotes
restful sleep. Participating in team sports also fosters a sense of community, encouraging
individuals to develop valuable skills such as communication, cooperation, and resilience. However,
many people struggle to incorporate movement into their daily routines due to demanding schedules
and limited access to facilities. By setting realistic goals and prioritizing enjoyable activities,
they can overcome these barriers and lead healthier, more fulfilling lives."""
# Trollope, Ayala's Angel.
HUMAN = """Lady Albury did, in truth, think Ayala was very peculiar, seeing that she had refused two
such men as Tom Tringle in spite of his wealth, and Colonel Stubbs in spite of his position. This
she had done though she had no prospects of her own before her, and no comfortable home at the
present. Might it not be more than probable that she would also refuse Captain Batsby, who was less
rich than the one and certainly less known to the world than the other? But as to this it was not
necessary that she should say anything. To assist Colonel Stubbs she was bound by true affection."""
# The Declaration of Independence.
FAMOUS = """When in the Course of human events, it becomes necessary for one people to dissolve the
political bands which have connected them with another, and to assume among the powers of the earth,
the separate and equal station to which the Laws of Nature and of Nature's God entitle them, a
decent respect to the opinions of mankind requires that they should declare the causes which impel
them to the separation. We hold these truths to be self-evident, that all men are created equal,
that they are endowed by their Creator with certain unalienable Rights, that among these are Life,
Liberty and the pursuit of Happiness."""
FRENCH = "Le chat est dans la maison et il ne dort pas. " * 20
pytestmark = pytest.mark.xdist_group("lm")


def create_evidence(gains):
    """Return the evidence of words with these `gains`, for a calibration on the gain alone."""
    count = len(gains)
    values = np.column_stack([gains, np.zeros((count, 2))])
    return Evidence(np.zeros((count, 2)), values, np.zeros(count, bool), np.ones(count, bool))


@pytest.mark.lm
def test_command_and_page_give_verdicts_and_passages(db, tmp_path, admin_client):
    for name, text in {"machine": MACHINE, "human": HUMAN, "famous": FAMOUS}.items():
        (tmp_path / f"{name}.txt").write_text(text)
    run_command("import", tmp_path, "--corpus", "essays")
    run = run_command("explore", "--corpus", "essays", "--method", "machine_text")
    famous, human, machine = sorted(run["findings"], key=lambda finding: finding["file"])
    assert (machine["verdict"], human["verdict"]) == ("machine", "human")
    assert human["probability"] < 0.1 < 0.9 < machine["probability"]
    assert (famous["verdict"], famous["probability"]) == ("inconclusive", None)
    assert "memorised" in famous["reason"]

    url = f"/admin/analysis/run/{run['id']}/change/"
    assert "memorised" in admin_client.get(url).text
    page = admin_client.get(url, {"finding": Finding.objects.get(verdict="machine").pk}).text
    excerpts = [item.text_content() for item in lxml.html.fromstring(page).iter("blockquote")]
    assert len(excerpts) == 2 and all(text.strip("… ") in MACHINE for text in excerpts)
    assert "No verdict proves" in page


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (create_text("short", MACHINE[:300]), "too short"),
        (create_text("french", FRENCH, language="fr"), "'en'"),
        (create_text("mislabelled", FRENCH, language="en"), "'en'"),
        (create_text("dated", FAMOUS, date=(1776, 1776)), "older than machine writing"),
    ],
)
def test_unsuitable_text_is_inconclusive_without_scoring(text, expected):
    (finding,) = machine_text.METHOD.run(Case(questioned=[text])).findings
    assert (finding.verdict, finding.values["probability"]) == ("inconclusive", None)
    assert expected in finding.values["reason"]
    assert not text.content.score_store


def test_evidence_omits_names_and_repetitions():
    text = "the qzx Paris the qzx, 42"
    ends, bits = np.array([3, 7, 13, 17, 21, 22, 25]), np.array([1, 12, 9, 3, 2, 50, 8])
    evidence = compute_evidence(text, TokenScores(ends, bits, np.full(7, 6), ends, ends))
    the_bits = -np.log2(0.0537)  # wordfreq's frequency; an unlisted word has 20 bits
    expected = [(the_bits - 1 + 20 - 12 + the_bits - 3) / 3, 2, 6 - 35 / 6]
    assert evidence.compute_features() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("text", [MACHINE.upper(), MACHINE * 3], ids=["capitals", "repeated"])
def test_text_without_running_prose_is_inconclusive(text):
    ends = np.arange(1, len(text) + 1)
    evidence = compute_evidence(text, TokenScores(ends, *np.full((4, len(ends)), 0.5)))
    assert "capitals" in judge_evidence(evidence, load_calibration()).reason


def test_machine_section_prevents_human_verdict():
    calibration = Calibration("", machine_thresholds=(5, 5, 5), human_threshold=3)
    assert judge_evidence(create_evidence([0] * 1400), calibration).verdict == "human"
    assert "A part" in judge_evidence(create_evidence([0] * 1050 + [8] * 350), calibration).reason


def test_upper_bound_is_higher_of_student_and_conformal_bounds():
    # Student's t with 4 degrees of freedom has its 99th percentile at 3.747.
    assert compute_upper_bound([1, 2, 3, 4, 5], 0.01) == pytest.approx(3 + 3.747 * 3**0.5, 1e-3)
    assert compute_upper_bound([0] * 197 + [100, 200], 0.01) == 100


@pytest.mark.parametrize(("gain", "is_raised"), [(0, False), (20, True)])
def test_reference_only_raises_shipped_threshold(gain, is_raised, monkeypatch):
    monkeypatch.setattr(machine_text, "store_scores", lambda *arguments: None)
    monkeypatch.setattr(machine_text, "load_evidence", lambda *_: create_evidence([gain] * 200))
    reference = [create_text(str(n), generate_text("Ash", n, 200)) for n in range(20)]
    case = Case(questioned=[create_text("a", MACHINE)], reference=reference)
    (finding,) = machine_text.METHOD.run(case).findings
    shipped = load_calibration().get_machine_threshold(200)
    assert finding.values["threshold"] == pytest.approx(
        finding.values["score"] if is_raised else shipped
    )
    with raises_code("too_few_texts", "20 separate works"):
        machine_text.METHOD.run(replace(case, reference=reference[1:]))
    with raises_code("too_few_texts"):  # a copy of the questioned text does not count
        machine_text.METHOD.run(replace(case, questioned=[replace(reference[0], name="copy")]))


def test_shipped_calibration_applies_to_default_model_only(tmp_path, monkeypatch):
    assert load_calibration().model == DEFAULT_MODEL.key
    monkeypatch.setenv(MODEL_VARIABLE, str(tmp_path))
    with raises_code("too_few_texts", MODEL_VARIABLE):
        machine_text.METHOD.run(Case(questioned=[create_text("a", MACHINE)]))
