"""The bundle format: a ZIP archive whose parts are named by their SHA-256 digests.

`bundle.json` references the part with the `Contents`, which references all other parts. Field names
are stored in bundles, and ids are those of the exporting installation.
"""

import json
from datetime import datetime
from typing import Annotated, Any, Literal
from zipfile import ZipFile

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import from_json

from analysis.core.result import Chart
from analysis.experiments import WorkSelection
from corpus.text.document import compute_digest
from corpus.text.errors import InputError
from corpus.text.metadata import Claim
from corpus.text.parts import Part as TextPart
from corpus.text.readers.base import MAX_IMPORT_BYTES
from corpus.text.words import WordRule

FORMAT, MANIFEST = 1, "bundle.json"


class ArchiveWriter:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.written_digests: set[str] = set()

    def add_part(self, data: bytes) -> str:
        digest = compute_digest(data)
        if digest not in self.written_digests:
            self.archive.writestr(f"parts/{digest}", data)
            self.written_digests.add(digest)
        return digest

    def write_manifest(self, contents: Contents) -> None:
        manifest = {
            "format": FORMAT,
            "contents": self.add_part(contents.model_dump_json().encode()),
        }
        self.archive.writestr(MANIFEST, json.dumps(manifest))


class ArchiveReader:
    """Reads verified parts. Raises ValueError or KeyError if the archive is malformed."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.remaining_bytes = MAX_IMPORT_BYTES

    def read_contents(self) -> Contents:
        manifest = from_json(self._read_member(MANIFEST))
        if manifest["format"] > FORMAT:
            raise InputError(
                "This bundle was written by a newer Wordprint. Upgrade to open it.",
                code="unsupported_version",
            )
        return Contents.model_validate(self.read_json(manifest["contents"]))

    def read_part(self, digest: str) -> bytes:
        data = self._read_member(f"parts/{digest}")
        if compute_digest(data) != digest:
            raise ValueError(f"part {digest[:12]} does not match its digest")
        return data

    def read_json(self, digest: str) -> Any:
        return from_json(self.read_part(digest), allow_inf_nan=False)

    def _read_member(self, name: str) -> bytes:
        """Read the member `name`.

        Every read counts towards the size limit, because one part may be referenced many times.
        """
        size = self.archive.getinfo(name).file_size
        self.remaining_bytes -= size
        if self.remaining_bytes < 0:
            raise InputError(
                f"This bundle unpacks to more than {MAX_IMPORT_BYTES / 1e9:g} GB. Transfer the "
                "experiment with a backup instead.",
                code="limit_exceeded",
            )
        with self.archive.open(name) as member:
            return member.read(size)


def _validate_year(timestamp: datetime) -> datetime:
    if not 2000 <= timestamp.year < 9000:
        raise ValueError(f"year {timestamp.year} is outside the range 2000 to 8999")
    return timestamp


Part = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]  # the digest of a part of the archive
Timestamp = Annotated[AwareDatetime, AfterValidator(_validate_year)]
Year = Annotated[int, Field(gt=-(2**15), lt=2**15)] | None
Authorship = Literal["known", "disputed", "joint", "anonymous"]
Role = Literal["known", "questioned", "background", "calibration", "reference"]


class BundleModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Counts(BundleModel):
    forms: list[str]
    counts: list[int] | list[float]
    total: float


class Array(BundleModel):
    type: str = Field(pattern="^[<|][biuf][1248]$")
    part: Part


class Parse(BundleModel):
    name: str = Field(max_length=200)  # StoredAnnotation.model
    model: str
    strings: Part
    columns: dict[str, Array]


class BundledText(BundleModel):
    id: int
    original: Part
    text: Part
    counts: Part | None  # of a text from a frequency table
    reader: dict[str, str]
    cuts: list[str]
    parses: list[Parse]
    structure: Part | None = None
    rule_version: Literal[0, 1] = 0


class BundledWork(BundleModel):
    """A work's catalogue fields at the time of export."""

    id: int
    home: int
    path: str = Field(min_length=1)
    title: str
    status: Authorship
    claims: list[Claim]
    composed: str
    published: str
    genre: str
    language: str
    group: str
    extra: dict[str, str]
    texts: list[BundledText] = Field(min_length=1)  # the versions in use, oldest first


class BundledCorpus(BundleModel):
    id: int
    name: str = Field(min_length=1, max_length=200)
    works: list[int]


class Metadata(BundleModel):
    """A work's metadata in a snapshot."""

    name: str
    file: str = Field(max_length=1000)
    title: str
    authors: list[str]
    status: Authorship
    life: tuple[Year, Year]
    date: tuple[int | None, int | None] | None
    genre: str
    language: str
    group: str
    extra: dict[str, str]
    digest: str
    words: int
    counts_only: bool
    parts: list[TextPart] = []


class BundledSnapshot(BundleModel):
    rule: Annotated[WordRule, BeforeValidator(lambda stored: {"version": 0, **stored})]
    entries: dict[int, Metadata] = Field(min_length=1)  # by text version id


class BundledFinding(BundleModel):
    work: int
    file: str = Field("", max_length=1000)  # blank for the work's file name
    sentence: str
    verdict: str = Field(max_length=20)
    author: str
    scores: list[tuple[str, float]]
    values: dict[str, Any]
    highlights: dict[str, float]


class BundledTable(BundleModel):
    title: str
    note: str
    shown: bool
    columns: list[str]
    index: list[str] | None
    cells: Array | Part  # a numeric array, or JSON rows


class BundledRun(BundleModel):
    id: int
    repeats: int | None
    created: Timestamp
    started: Timestamp | None
    ended: Timestamp | None
    software: dict[str, str]
    summary: str
    warnings: list[str]
    charts: list[Chart]
    findings: list[BundledFinding]
    metrics: dict[str, float]
    tables: dict[Annotated[str, Field(pattern=r"^[^/\\\x00-\x1f]+$")], BundledTable]
    files: dict[Annotated[str, Field(pattern=r"^\w[^/\\\x00-\x1f]*$")], Part]
    preset: tuple[str, dict[str, Any]] | None
    notes: list[str]
    tags: set[Annotated[str, Field(min_length=1, max_length=100)]]


class BundledVersion(BundleModel):
    method: str = Field(min_length=1)
    parameters: dict[str, Any]
    seed: int = Field(ge=0, lt=2**31)
    choice: WorkSelection
    preset: int | None
    snapshots: dict[Role, int] = Field(min_length=1)
    created: Timestamp
    runs: list[BundledRun]


class Contents(BundleModel):
    name: str = Field(min_length=1, max_length=500)
    task: str
    description: str
    corpora: list[BundledCorpus]
    lives: dict[str, tuple[Year, Year]]  # by author
    works: list[BundledWork]
    snapshots: dict[int, BundledSnapshot]
    versions: list[BundledVersion] = Field(min_length=1)
