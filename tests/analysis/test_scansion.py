"""A scansion run: its tables, its page, and who may see the text that it quotes."""

import pytest

from analysis.access import get_visible_runs
from analysis.core.case import Case
from analysis.core.method import find_method
from analysis.models import Run
from analysis.purge import purge_work
from corpus.models import Corpus, Work
from tests.api.clients import create_user
from tests.support.fixtures import run_command
from tests.support.poems import GRAY, generate_verse


@pytest.fixture
def output(db, tmp_path):
    (tmp_path / "Gray_Elegy.txt").write_text(GRAY.replace("weary", "<b>weary"))
    run_command("import", tmp_path, "--corpus", "poems")
    return run_command("explore", "--corpus", "poems", "--method", "scansion")


def test_command_and_page_show_lines(output, admin_client):
    table = output["tables"]["lines"]
    assert table["columns"] == ["file", "line", "text", "stress", "metre", "rhyme"]
    expected = ["Gray_Elegy.txt", 1, GRAY.splitlines()[0], "-+" * 5, "iambic pentameter", "a"]
    assert table["data"][0] == expected
    page = admin_client.get(f"/admin/analysis/run/{output['id']}/change/?poem=missing").text
    assert 'aria-label="-+-+-+-+-+"' in page and "<b>weary" not in page


def test_run_requires_read_access(output):
    reader = create_user("reader")
    Corpus.objects.update(sharing=Corpus.Sharing.FINDINGS)
    assert not get_visible_runs(reader).exists()
    Corpus.objects.update(sharing=Corpus.Sharing.EVERYONE)
    assert get_visible_runs(reader).exists()


def test_purge_deletes_lines(output, admin_client):
    purge_work(Work.objects.get(), None, "Withdrawn")
    assert not Run.objects.get().tables.filter(name="lines").exists()
    page = admin_client.get(f"/admin/analysis/run/{output['id']}/change/")
    assert page.status_code == 200 and "curfew" not in page.text


def test_profile_counts_lines_beyond_max_lines():
    case = Case([generate_verse("poem", "Ash", 0, line_count=10)])
    result = find_method("explore", "scansion").run(case, max_lines=3)
    assert len(result.tables["lines"].data) == 3 and result.warnings
    expected = [("Ash", position, 100 * (1 - position % 2), 10) for position in range(1, 11)]
    assert result.tables["stress_profiles"].data == expected
