"""The sources of an import: files and directories that decode into texts."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from corpus.text.errors import InputError, format_list, prefix_errors
from corpus.text.ingest.files import (
    InputFile,
)
from corpus.text.ingest.pan import read_problems
from corpus.text.ingest.sheets import Sheet
from corpus.text.ingest.tables import describe_rows
from corpus.text.metadata import (
    EMPTY_DESCRIPTION,
    DecodedText,
    Description,
    ImportOptions,
    combine_descriptions,
    describe_from_name,
    validate_header_dates,
)
from corpus.text.readers import READERS, read_text, stylo
from corpus.text.readers.base import decode_bytes, has_words
lazy from corpus.text.readers.tei import split_corpus


@dataclass(frozen=True)
class ProblemSource:
    """A directory or zip of PAN verification problems, which are read together."""

    location: Path
    size: int

    def read(self) -> list[DecodedText]:
        return read_problems(self.location)


@dataclass(frozen=True)
class Source:
    file: InputFile
    options: ImportOptions
    row: Description = EMPTY_DESCRIPTION  # from a metadata table
    fallback: Description = EMPTY_DESCRIPTION  # from the file's name and directory
    sheet: Sheet | None = None  # if the file is a table of texts
    is_exported: bool = False  # its metadata table has all the columns of an export

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def size(self) -> int:
        return self.file.size

    def read(self) -> list[DecodedText]:
        """Decode the file into its texts. Thread-safe."""
        if self.sheet:
            return self._read_rows(self.sheet)
        with prefix_errors(self.path):
            data = self.file.load()
            if READERS.get(self.file.suffix) == "plain" and (
                stylo.FREQUENCIES.fullmatch(self.file.name) or stylo.is_frequency_table(data)
            ):
                return self._read_frequencies(data)
            if READERS.get(self.file.suffix) == "tei" and (texts := self._read_tei_corpus(data)):
                return texts
            return [self._read_document(data)]

    def _read_document(self, data: bytes) -> DecodedText:
        result = read_text(self.file.suffix, data, self.options)
        if not (self.row.composed or self.row.published):
            validate_header_dates(result.header)
        work = self._merge_descriptions(self.row, result.header, self.fallback)
        from_filename = work.status == "known" and not (self.row.claims or result.header.claims)
        return DecodedText(
            self.path,
            data,
            result.text,
            work,
            result.settings,
            result.cuts,
            result.annotation,
            filename_author=work.claims[0].author if from_filename else "",
            is_exported=self.is_exported,
            structure=result.structure,
        )

    def _read_tei_corpus(self, data: bytes) -> list[DecodedText]:
        """Return a text per document of a teiCorpus, or none if `data` is a single document."""
        texts = []
        for name, document, header in split_corpus(data, self.options.encoding):
            source = Source(
                replace(self.file, path=f"{self.path}/{name}.xml"),
                replace(self.options, encoding=""),
                replace(self.row, title=""),
                replace(header, title=name, extra={**self.fallback.extra, **header.extra}),
            )
            with prefix_errors(name):
                texts.append(replace(source._read_document(document), filename_author=""))
        return texts

    def _merge_descriptions(self, *descriptions: Description) -> Description:
        return combine_descriptions(
            *descriptions, replace(EMPTY_DESCRIPTION, language=self.options.language)
        )

    def _read_rows(self, sheet: Sheet) -> list[DecodedText]:
        empty_rows = list_empty_rows(sheet)
        if empty_rows and not self.options.skip_bad:
            raise InputError(
                f"{self.path}: there are no words in {format_list(empty_rows)}. "
                "Put the text in, delete the row, or skip it with --skip-bad.",
                code="empty_text",
            )
        if len(empty_rows) == len(sheet.rows):
            raise InputError(
                f"{self.path}: the table has no words. Add a row for each text.", code="empty_text"
            )
        names = [
            row.cells.get("file") or f"row {number}" for number, row in enumerate(sheet.rows, 1)
        ]
        if duplicates := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"{self.path}: several rows are named {format_list(duplicates)}. "
                "Give each a unique name.",
                code="duplicate_name",
            )
        settings = {"format": "table", "encoding": sheet.encoding}
        texts = []
        for name, row, description in zip(names, sheet.rows, describe_rows(sheet), strict=True):
            work = self._merge_descriptions(description, replace(EMPTY_DESCRIPTION, title=name))
            text = row.cells["text"]
            if has_words(text):
                path = f"{self.path}/{name}"
                texts.append(DecodedText(path, text.encode(), text, work, settings))
        return texts

    def _read_frequencies(self, data: bytes) -> list[DecodedText]:
        text, encoding = decode_bytes(data, self.options.encoding)
        settings = {"format": "stylo frequencies", "encoding": encoding}
        set_name = self.file.stem.removeprefix("freq_table_")
        extra = {"set": set_name} if set_name in stylo.SETS else {}
        texts = []
        for name, counts in stylo.read_frequencies(text).items():
            work = self._merge_descriptions(replace(describe_from_name(name), extra=extra))
            # Store only the text's column as its original: a table copy per text is quadratic.
            rates = zip(counts.forms, counts.counts.tolist(), strict=True)
            column = f'"{name}"\n' + "".join(f'"{form}" {rate!r}\n' for form, rate in rates)
            path = f"{self.path}/{name}"
            texts.append(DecodedText(path, column.encode(), "", work, settings, counts=counts))
        return texts


def list_empty_rows(sheet: Sheet) -> list[str]:
    return [row.label for row in sheet.rows if not has_words(row.cells["text"])]
