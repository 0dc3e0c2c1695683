"""Write output atomically: a file or directory gets its name only once it is complete.

Each temporary path is stored in a marker file in the data directory, which its writer locks. The
operating system releases the lock of a killed process, so the next command can clean up.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from filelock import FileLock

from corpus.text.errors import InputError

_SUFFIX = ".unfinished"


@contextmanager
def open_atomic_file(path: Path, replace: bool = False, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Yield a file that is renamed to `path` once it is on disk. By default it is private."""
    if path.exists() and not (replace and path.is_file()):
        raise InputError(f"{path} exists already. Choose another name.", code="output_exists")
    if not path.parent.is_dir():
        raise InputError(
            f"There is no directory {path.parent}. Create it, or choose another.",
            code="directory_not_found",
        )
    with _reserve_temporary_path(path, path.parent) as temporary_path:
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)


def write_output_file(path: Path, content: bytes) -> None:
    """Create or replace `path` atomically, keeping its permissions and any symbolic link to it."""
    if path.exists() and not path.is_file():  # a pipe or device cannot be replaced
        path.write_bytes(content)
        return
    mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
    with open_atomic_file(path.resolve(), replace=True, mode=mode) as file:
        file.write(content)


@contextmanager
def create_output_directory(path: Path) -> Iterator[Path]:
    """Yield a temporary directory whose contents appear at `path` if the block succeeds."""
    remove_abandoned_output()
    exists = path.exists()
    if exists and (not path.is_dir() or any(path.iterdir())):
        raise InputError(
            f"{path} is not an empty directory. Name a new one, or empty it.", code="output_exists"
        )
    with _reserve_temporary_path(path, path if exists else path.parent) as temporary_directory:
        temporary_directory.mkdir(parents=True)
        yield temporary_directory
        if exists:  # it may be a mount point or a working directory, so it is not replaced
            _move_entries(temporary_directory, path)
        else:
            temporary_directory.rename(path)


def remove_abandoned_output() -> None:
    """Delete the temporary files and directories of writers that were killed."""
    for marker in _get_marker_directory().glob("*.path"):
        # filelock's Timeout, raised while the writer is alive, is an OSError.
        with suppress(OSError):
            with FileLock(marker.with_suffix(".lock"), blocking=False):
                temporary_path = Path(os.fsdecode(marker.read_bytes()))
                if temporary_path.name.endswith(f".{marker.stem}{_SUFFIX}"):
                    _remove_path(temporary_path)
            _remove_marker(marker)


@contextmanager
def _reserve_temporary_path(target: Path, directory: Path) -> Iterator[Path]:
    """Yield an unused path in `directory`, and delete whatever is still there afterwards."""
    token = secrets.token_hex(4)
    temporary_path = directory.absolute() / f"{target.name[:50]}.{token}{_SUFFIX}"
    marker = _get_marker_directory() / f"{token}.path"
    with ExitStack() as cleanup:
        # A backup to another disk must succeed even if the data directory is full.
        with suppress(OSError):
            marker.parent.mkdir(exist_ok=True)
            cleanup.callback(_remove_marker, marker)
            cleanup.enter_context(FileLock(marker.with_suffix(".lock")))
            marker.write_bytes(os.fsencode(temporary_path))
        cleanup.callback(_remove_path, temporary_path)
        try:
            yield temporary_path
        except OSError as error:
            raise InputError(
                f"{target} was not written: {error.strerror or error}.", code="write_failed"
            ) from error


def _move_entries(source: Path, destination: Path) -> None:
    """Move every entry of `source` into `destination`, or none."""
    with ExitStack() as rollback:
        for entry in list(source.iterdir()):
            rollback.callback(_remove_path, entry.rename(destination / entry.name))
        rollback.pop_all()


def _get_marker_directory() -> Path:
    return settings.HOME / "drafts"


def _remove_marker(marker: Path) -> None:
    with suppress(OSError):
        marker.unlink(missing_ok=True)
        marker.with_suffix(".lock").unlink(missing_ok=True)


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
