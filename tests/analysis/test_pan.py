import shutil

from analysis.models import StoredFile
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.synthetic import generate_text


def write_problems(directory, indices, truth=True):
    """Write PAN problems: those with an even index have one author, the others two."""
    for index in indices:
        (directory / f"P{index}").mkdir(parents=True)
        (directory / f"P{index}" / "known01.txt").write_text(
            generate_text(f"A{index}", "known", 800)
        )
        (directory / f"P{index}" / "unknown.txt").write_text(
            generate_text(f"{'AB'[index % 2]}{index}", "unknown", 800)
        )
    if truth:
        (directory / "truth.txt").write_text(
            "".join(f"P{index} {'YN'[index % 2]}\n" for index in indices)
        )
    return directory


def test_unlabelled_problems_use_calibration_directory(db, tmp_path):
    test_directory = write_problems(tmp_path / "test", [100, 101], truth=False)
    run = run_command(
        "verify",
        "--pan",
        test_directory,
        "--calibrate",
        write_problems(tmp_path / "train", range(40)),
    )
    same, different = run["findings"]
    assert (same["problem"], different["problem"]) == ("P100", "P101")
    assert same["probability"] > 0.5 > different["probability"]
    assert b"P100" in StoredFile.objects.first().get_content()


def test_import_detects_zipped_pan_problems(db, tmp_path):
    directory = write_problems(tmp_path / "train", [0])
    run_command("import", shutil.make_archive(directory, "zip", directory), "--corpus", "pan")
    assert [work["extra"] for work in run_command("works", "--corpus", "pan")] == [
        {"problem": "P0", "role": role, "same": "true"} for role in ("known", "unknown")
    ]


def test_pan_rejects_other_selection_options(db, tmp_path):
    with raises_code("conflicting_options", "--author"):
        run_command("verify", "--pan", tmp_path, "--author", "Ash")
