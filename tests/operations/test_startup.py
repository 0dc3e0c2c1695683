"""Read-only commands defer imports, which only a separate process can show."""

from analysis.core.method import find_method
from tests.support.installation import write_corpus


def test_show_prints_caveats_without_importing_scipy(site):
    site.run("import", write_corpus(site.home / "texts", 4, 0, 300), "--corpus", "c")
    run = site.run("explore", "--corpus", "c", "--method", "distances")
    site.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    stdout, import_log = site.start_command("show", run["id"]).communicate(timeout=60)
    assert find_method("explore", "distances").caveats[0] in stdout
    assert "django" in import_log
    assert "scipy" not in import_log
