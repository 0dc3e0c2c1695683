"""A size-limited disk cache of fitted models and count tables, keyed by content and code.

An entry is a SHA-256 checksum followed by a pickle. A missing or corrupt entry is recomputed.

Each purge starts a new cache generation, because counts could reconstruct the purged text. This
also invalidates the caches of other machines and of runs that are still terminating.
"""

import hashlib
import os
import pickle
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path

from django.conf import settings

from analysis.models import Purge
from analysis.software import get_installed_versions
from corpus.text.document import compute_digest

CHECKSUM_BYTES = 32


def get_cache_directory() -> Path:
    """Return the current generation's directory. Call this before reading any text to cache."""
    return settings.HOME / "cache" / f"generation-{Purge.objects.count()}"


def get_or_compute[Value](
    key: tuple[object, ...], compute: Callable[[], Value], directory: Path | None = None
) -> Value:
    directory = directory or get_cache_directory()
    path = directory / compute_digest(repr((get_installed_versions(), key)).encode())
    with suppress(OSError), path.open("rb") as file:
        if file.read(CHECKSUM_BYTES) == _compute_checksum(file, path.name):
            os.utime(path)
            file.seek(CHECKSUM_BYTES)
            return pickle.load(file)
    value = compute()
    temporary_path = path.with_name(uuid.uuid4().hex)
    with suppress(OSError):  # on a full disk, the value is not cached
        directory.parent.mkdir(mode=0o700, exist_ok=True)
        directory.mkdir(exist_ok=True)
        try:
            with temporary_path.open("w+b") as file:
                file.seek(CHECKSUM_BYTES)
                pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
                checksum = _compute_checksum(file, path.name)
                file.seek(0)
                file.write(checksum)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
        _evict_entries(directory)
    return value


def _compute_checksum(file: BufferedIOBase, key_digest: str) -> bytes:
    """Hash the key and the pickle after the header, so that another key's entry also fails."""
    file.seek(CHECKSUM_BYTES)
    return hashlib.file_digest(file, lambda: hashlib.sha256(key_digest.encode())).digest()


def _evict_entries(directory: Path) -> None:
    """Evict the least recently used entries, leaving half the available space to the database."""
    files = [(entry.stat(), entry.path) for entry in os.scandir(directory)]
    available_bytes = shutil.disk_usage(directory).free + sum(stat.st_size for stat, _ in files)
    remaining_bytes = min(settings.CACHE_BYTES, available_bytes / 2)
    for stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
        if stat.st_size <= remaining_bytes:
            remaining_bytes -= stat.st_size
        else:
            Path(path).unlink(missing_ok=True)


def delete_stale_generations() -> None:
    current = get_cache_directory()
    for directory in current.parent.glob("*"):
        if directory != current:
            shutil.rmtree(directory, ignore_errors=True)


def clear_cache() -> None:
    shutil.rmtree(settings.HOME / "cache", ignore_errors=True)
