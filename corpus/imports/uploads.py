"""Stage uploaded files in a per-user directory until they are imported or discarded."""

import json
import pickle
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from django.core.files.uploadhandler import FileUploadHandler, StopUpload
from filelock import FileLock

from accounts.models import User
from corpus.imports.service import ImportBatch, read_batch
from corpus.jobs.executor import call_isolated
from corpus.text.errors import InputError
from corpus.text.home import get_data_directory
from corpus.text.metadata import ImportOptions
from corpus.text.packed import ImportRecord, PackedText
from corpus.text.readers.base import MAX_FILES, MAX_IMPORT_BYTES

RETENTION_SECONDS = 24 * 3600
MAX_MULTIPART_OVERHEAD_BYTES = 1000 * MAX_FILES  # the headers of each part
# Form fields. File names in "folder" are percent-encoded paths, since Django strips directories.
FILE_FIELDS = ("files", "folder", "metadata")


def _get_staging_directory() -> Path:
    return get_data_directory() / "uploads"


def _get_batch_schema() -> list[list[str]]:
    """Return the pickled classes' field names, which pickle itself does not check on loading."""
    classes = ImportBatch, ImportRecord, PackedText
    return [[field.name for field in fields(cls)] for cls in classes]


def delete_expired_uploads() -> None:
    """Remove the uploads that were neither imported nor discarded."""
    for directory in _get_staging_directory().glob("*/*"):
        with suppress(FileNotFoundError):
            if directory.stat().st_mtime < time.time() - RETENTION_SECONDS:
                shutil.rmtree(directory)
    for receipt_path in _get_staging_directory().glob("*.receipt*"):
        with suppress(FileNotFoundError):
            if receipt_path.stat().st_mtime < time.time() - RETENTION_SECONDS:
                receipt_path.unlink()


@contextmanager
def lock_receipt(user: User, token: uuid.UUID) -> Iterator[Path]:
    """Serialize the requests for an upload, and yield the path of the record of its import."""
    path = _get_staging_directory() / f"{user.pk}-{token}.receipt"
    path.parent.mkdir(exist_ok=True)
    with FileLock(f"{path}.lock"):
        yield path


def discard_uploads_containing(digests: set[str]) -> None:
    """Discard the staged uploads that contain, or may contain, a text with one of `digests`."""
    for state_path in list(_get_staging_directory().glob("*/*/state.json")):
        upload = Upload(state_path.parent)
        batch = None
        with suppress(OSError, ValueError):  # the state file is unreadable
            batch = upload.load_batch(upload.load_state().get("stamp", ""))
        # Without a batch, the content is unknown.
        if not batch or digests & {record.packed.digest for record in batch.records}:
            upload.discard()


@dataclass(frozen=True)
class Upload:
    directory: Path

    @classmethod
    def begin(cls, user: User) -> Upload:
        delete_expired_uploads()
        directory = _get_staging_directory() / str(user.pk) / str(uuid.uuid4())
        directory.mkdir(parents=True)
        return cls(directory)

    @classmethod
    def find(cls, user: User, token: uuid.UUID) -> Upload | None:
        directory = _get_staging_directory() / str(user.pk) / str(token)
        return cls(directory) if directory.is_dir() else None

    @property
    def token(self) -> str:
        return self.directory.name

    def list_files(self, field: str) -> list[Path]:
        return sorted((self.directory / field).glob("*"))

    def create_file(self, field: str, name: str) -> IO[bytes]:
        """Open a new file for the form `field`. A second metadata table replaces the first."""
        field_directory = self.directory / field
        path = field_directory / (unquote(name) if field == "folder" else name)
        try:
            if field_directory.resolve() not in path.resolve().parents:
                raise ValueError("it points outside the upload")
            if field == "metadata":
                shutil.rmtree(field_directory, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            return path.open("xb")
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise InputError(
                f"{unquote(name)} cannot be stored ({reason}). Rename it, or upload a zip.",
                code="invalid_path",
            ) from None

    def get_source_paths(self) -> list[Path]:
        # Files sent as "folder" without their paths count as one directory.
        directories = self.list_files("folder")
        if not all(path.is_dir() for path in directories):
            directories = [self.directory / "folder"]
        if not (paths := self.list_files("files") + directories):
            raise InputError(
                "No texts were chosen. Choose some files, a zip or a folder.", code="no_input_files"
            )
        return paths

    def read(self, options: ImportOptions) -> ImportBatch:
        """Read the staged files for `preview_batch` and `store_batch`."""
        options = replace(options, metadata=next(iter(self.list_files("metadata")), None))
        read_files = partial(read_batch, self.get_source_paths(), options)
        return call_isolated("Reading the uploaded files", read_files)

    def save_batch(self, batch: ImportBatch, stamp: str) -> None:
        """Cache the previewed `batch`, so that the import need not read the files again."""
        for previous_file in self.directory.glob("*.batch"):
            previous_file.unlink(missing_ok=True)
        with (self.directory / f"{stamp}.batch").open("wb") as file:
            pickle.dump(batch, file)

    def rename_batch(self, stamp: str) -> str:
        """Give the batch saved with `stamp` a new stamp, and return it."""
        new_stamp = uuid.uuid4().hex
        (self.directory / f"{stamp}.batch").replace(self.directory / f"{new_stamp}.batch")
        return new_stamp

    def load_batch(self, stamp: str) -> ImportBatch | None:
        """Return the batch saved with `stamp`, or None if it is missing, corrupt or outdated.

        Unpickling is safe, because uploaded files are confined to the FILE_FIELDS subdirectories.
        """
        # Unpickling a truncated or outdated file can raise any exception.
        with suppress(Exception), (self.directory / f"{stamp}.batch").open("rb") as file:
            return pickle.load(file)
        return None

    def save_state(self, state: dict[str, Any]) -> None:
        """Store `state` atomically for the next request."""
        temporary_path = self.directory / f"{uuid.uuid4()}.json"
        temporary_path.write_text(json.dumps(state | {"schema": _get_batch_schema()}))
        temporary_path.replace(self.directory / "state.json")

    def load_state(self) -> dict[str, Any]:
        """Return the saved state, or {} if there is none or its batch has an outdated schema."""
        state_path = self.directory / "state.json"
        state = json.loads(state_path.read_text()) if state_path.exists() else {}
        return state if state.pop("schema", None) == _get_batch_schema() else {}

    def discard(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)


class UploadHandler(FileUploadHandler):
    """Writes a request's files to `upload` one at a time, whereas Django keeps them all open.

    Install it as the only upload handler before the request body is read, then call `check`.
    """

    def __init__(self, upload: Upload) -> None:
        super().__init__()
        self.upload = upload
        self.received_bytes = self.request_size = 0
        self.error: InputError | None = None
        self.output_file: IO[bytes] | None = None

    def handle_raw_input(self, stream: Any, meta: Any, content_length: int, *details: Any) -> None:
        self.request_size = content_length

    def new_file(self, field: str, name: str, *details: Any) -> None:
        self._stop_if_over_limit(self.request_size - MAX_MULTIPART_OVERHEAD_BYTES)
        super().new_file(field, name, *details)
        if field not in FILE_FIELDS:
            self.error = InputError(
                f"Files cannot be sent as “{field}”. Use one of {', '.join(FILE_FIELDS)}.",
                code="unknown_field",
            )
        try:
            self.output_file = None if self.error else self.upload.create_file(field, name)
        except InputError as error:
            self.error = error

    def receive_data_chunk(self, data: bytes, start: int) -> None:
        self.received_bytes += len(data)
        self._stop_if_over_limit(self.received_bytes)
        if self.output_file and not self.error:
            self.output_file.write(data)

    def _stop_if_over_limit(self, byte_count: int) -> None:
        if byte_count > MAX_IMPORT_BYTES:
            limit = f"{MAX_IMPORT_BYTES / 1e9:g} GB"
            self.error = InputError(
                f"The upload is over the limit of {limit}. Upload it in parts.",
                code="limit_exceeded",
            )
            raise StopUpload(connection_reset=True)

    def file_complete(self, size: int) -> None:
        self.upload_complete()

    def upload_complete(self) -> None:
        if self.output_file:
            self.output_file.close()

    def check(self) -> None:
        if self.error:
            raise self.error
