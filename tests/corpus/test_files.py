"""A command's output is complete or absent."""

import errno
import io
import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from analysis.management.commands import report
from tests.support.errors import raises_code
from tests.support.fixtures import run_command

WRITER_SCRIPT = """
import sys
from pathlib import Path
from django.conf import settings
settings.configure(HOME=Path(sys.argv[1]))
from corpus.files import open_atomic_file
with open_atomic_file(Path(sys.argv[2])):
    print(flush=True)
    sys.stdin.read()
"""


@contextmanager
def limit_file_size(byte_count):
    """Make writes past `byte_count` fail, as they do on a full disk."""
    original = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, original[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original)


@pytest.mark.parametrize("directory_exists", [False, True])
def test_failed_export_leaves_no_files(small, tmp_path, monkeypatch, directory_exists):
    output_directory = tmp_path / "export"
    if directory_exists:
        output_directory.mkdir()
    write_bytes = Path.write_bytes

    def fail_on_metadata(path, data):
        if path.name == "metadata.csv":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    with monkeypatch.context() as patch, raises_code("write_failed", "No space left"):
        patch.setattr(Path, "write_bytes", fail_on_metadata)
        run_command("export", output_directory, "--corpus", "small")
    assert list(tmp_path.rglob("*")) == [output_directory] * directory_exists
    run_command("export", output_directory, "--corpus", "small")
    assert len(list(output_directory.iterdir())) == small.works.count() + 1


def test_failed_report_keeps_the_previous_file(tmp_path, monkeypatch):
    output = tmp_path / "report.html"
    output.write_text("previous")
    monkeypatch.setattr(report, "get_run_by_id", lambda run_id: None)
    monkeypatch.setattr(report, "build_download", lambda *arguments: b"x" * 2000)
    options = {"run": 1, "part": "report.html", "colour": "", "output": output}
    with raises_code("write_failed", "too large"), limit_file_size(1000):
        report.Command().build_output(**options)
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "previous")
    report.Command().build_output(**options)
    assert output.stat().st_size == 2000


def test_failed_write_to_standard_output_is_an_error(small):
    class FullStream(io.StringIO):
        def flush(self):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(CommandError) as exception_info:
        call_command("frequencies", "--corpus", "small", "--top", "1", stdout=FullStream())
    assert exception_info.value.__cause__.errno == errno.ENOSPC


def test_next_command_removes_the_temporary_file_of_a_killed_writer(small, tmp_path, settings):
    arguments = [sys.executable, "-c", WRITER_SCRIPT, settings.HOME, tmp_path / "backup.zip"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        run_command("works", "--corpus", "small")
        assert [path.suffix for path in tmp_path.iterdir()] == [".unfinished"]
        writer.kill()
    run_command("works", "--corpus", "small")
    assert list(tmp_path.iterdir()) == []
