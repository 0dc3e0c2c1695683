"""Read a PDF's text layer as paragraphs, without running heads, page numbers and hyphenation."""

import math
import re
import statistics
import threading
import unicodedata
from collections import Counter
from contextlib import closing
from ctypes import c_double
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2
import pypdfium2.raw as pdfium

from corpus.text.errors import InputError
from corpus.text.metadata import ImportOptions
from corpus.text.readers.base import (
    LINE_END_HYPHEN,
    ReaderResult,
    dehyphenate_text,
    describe_removals,
    has_words,
)

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents
_PDFIUM_HYPHENS = "\2\ufffe"  # PDFium's codes for a hyphen and the line break after it
_MARGIN_LINES = 2  # lines at the top and at the foot of a page that may be a running head
_BASELINE_TOLERANCE = 4  # in points
_MIN_GAP = 1.3  # the distance between baselines, in line spacings, that separates blocks
_PAGE_NUMBER = re.compile(r"\W*(\d{1,4}|[ivx]{2,6})\W*")
_SENTENCE_END = re.compile(r"[.!?:…。！？][\W_]{0,3}$")
_ARABIC_PRESENTATION_FORMS = re.compile("[\ufb50-\ufdff\ufe70-\ufefc]+")
# Spacing accents, and the combining characters that they represent over or under a letter.
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)


@dataclass(frozen=True)
class _Line:
    """A line of text. Coordinates are in points, along and across the writing direction."""

    text: str
    left: float
    right: float
    baseline: float


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    pages, scan_count = [], 0
    try:
        with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(data)) as document:
            for page in document:
                with closing(page):
                    pages.append(_extract_lines(page.get_textpage()))
                    if not any(has_words(line.text) for line in pages[-1]):
                        scan_count += any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise InputError(
                "the file is password-protected. Save it without a password.", code="encrypted_file"
            ) from None
        raise InputError(
            f"not a readable PDF ({error}). Save it again, or as text.", code="invalid_file"
        ) from None
    has_text = any(has_words(line.text) for page in pages for line in page)
    if 2 * scan_count > len(pages) or not has_text:
        raise InputError(
            "the PDF appears to be scanned: most pages have no text layer, and so no words. "
            "Run text recognition (OCR) on it first.",
            code="no_text_layer",
        )
    removals = Counter({"image-only page": scan_count})
    spacing = _estimate_line_spacing(pages)
    text = _join_lines(_remove_running_heads(pages, spacing, removals), spacing)
    text = _ARABIC_PRESENTATION_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = dehyphenate_text(re.sub(r"(?<=\w)[-\u00ad\u2010¬]\n", LINE_END_HYPHEN, text), removals)
    return ReaderResult(text, {"format": "PDF"}, cuts=describe_removals(removals))


def _extract_lines(page: pypdfium2.PdfTextPage) -> list[_Line]:
    codes = (pdfium.FPDFText_GetUnicode(page, index) for index in range(page.count_chars()))
    characters = [chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes]
    source = "".join(characters)
    for match in re.finditer(f"[{re.escape(''.join(_ACCENTS))}]", source):
        _attach_accent(page, characters, match.start())
    lines = []
    for match in re.finditer(f"\\S[^\r\n{_PDFIUM_HYPHENS}]*[{_PDFIUM_HYPHENS}]?", source):
        start, stop = match.start(), match.start() + len(match[0].rstrip())
        text = re.sub(f"[{_PDFIUM_HYPHENS}]", "-", "".join(characters[start:stop]))
        # A character outside the Basic Multilingual Plane may arrive as a surrogate pair.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        (first, baseline), (last, _) = _get_origin(page, start), _get_origin(page, stop - 1)
        lines.append(_Line(text, min(first, last), max(first, last), baseline))
    return lines


def _get_origin(page: pypdfium2.PdfTextPage, index: int) -> tuple[float, float]:
    """Return the origin of the character at `index`, rotated so that its line is horizontal."""
    x, y, matrix = c_double(), c_double(), pdfium.FS_MATRIX()
    pdfium.FPDFText_GetCharOrigin(page, index, x, y)
    pdfium.FPDFText_GetMatrix(page, index, matrix)
    angle = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2))  # in quarter turns
    origin = complex(x.value, y.value) * 1j**-angle
    return origin.real, origin.imag


def _attach_accent(page: pypdfium2.PdfTextPage, characters: list[str], index: int) -> None:
    """Combine the spacing accent at `index` with an adjacent letter that it overprints."""
    left, _, right, _ = page.get_charbox(index)
    for neighbour in (index + 1, index - 1):
        if 0 <= neighbour < len(characters) and characters[neighbour].isalpha():
            letter_left, _, letter_right, _ = page.get_charbox(neighbour)
            if min(right, letter_right) - max(left, letter_left) > (right - left) / 3:
                letter = characters[neighbour].replace("ı", "i")  # TeX accents a dotless i
                characters[neighbour], characters[index] = letter + _ACCENTS[characters[index]], ""
                return


def _estimate_line_spacing(pages: list[list[_Line]]) -> float:
    """Return the lower tercile of the distances between baselines, which excludes most gaps."""
    distances = sorted(
        distance
        for page in pages
        for upper, lower in pairwise(page)
        if (distance := upper.baseline - lower.baseline) > _BASELINE_TOLERANCE
    )
    return distances[len(distances) // 3] if distances else math.inf


def _get_line_key(line: _Line) -> str:
    return re.sub(r"[\d\s]+", "", line.text)


def _remove_running_heads(
    pages: list[list[_Line]], spacing: float, removals: Counter[str]
) -> list[list[_Line]]:
    """Remove page numbers, and lines that recur at one height in the margin, ignoring digits."""

    def get_position(line: _Line, offset: int = 0) -> tuple[str, float]:
        return _get_line_key(line), line.baseline // _BASELINE_TOLERANCE + offset

    margin_counts = Counter(
        position
        for page in pages
        for position in set(map(get_position, page[:_MARGIN_LINES] + page[-_MARGIN_LINES:]))
    )
    body_counts = Counter(
        _get_line_key(line) for page in pages for line in page[_MARGIN_LINES:-_MARGIN_LINES]
    )
    min_count = 2 if len(pages) <= 4 else 3

    def is_running_head(lines: list[_Line]) -> bool:
        """Test the first of `lines`, which are ordered from the edge of the page inwards."""
        line = lines[0]
        if _PAGE_NUMBER.fullmatch(line.text):
            return True
        count = sum(margin_counts[get_position(line, offset)] for offset in (-1, 0, 1))
        is_recurring = count >= max(min_count, 2 * body_counts[_get_line_key(line)])
        is_detached = any(
            abs(outer.baseline - inner.baseline) > _MIN_GAP * spacing
            for outer, inner in pairwise(lines[: _MARGIN_LINES + 1])
        )
        is_label = line.text.isupper() or any(map(str.isdecimal, line.text))
        is_salutation = line.text.endswith((",", ":", "!"))
        return is_recurring and (is_detached or is_label) and not is_salutation

    bodies = []
    for page in pages:
        lines = list(page)
        for _edge in ("top", "foot"):
            for _ in range(_MARGIN_LINES):
                if lines and is_running_head(lines):
                    del lines[0]
                    removals["running head"] += 1
            lines.reverse()
        bodies.append(lines)
    return bodies


def _join_lines(pages: list[list[_Line]], spacing: float) -> str:
    """Start a paragraph after a gap, or after a sentence at an indent or a short line of prose."""
    fragments: list[str] = []
    is_sentence_end = is_short = False
    for page in filter(None, pages):
        right = statistics.median_high(line.right for line in page)
        is_prose = 2 * sum(abs(line.right - right) < 2 * spacing for line in page) > len(page)
        for index, line in enumerate(page):
            neighbours = page[max(index - 1, 0) : index + 2]
            is_indented = line.left - min(other.left for other in neighbours) > spacing / 2
            has_gap = index > 0 and page[index - 1].baseline - line.baseline > _MIN_GAP * spacing
            starts_paragraph = has_gap or (is_sentence_end and (is_indented or is_short))
            fragments += ["\n\n" if starts_paragraph else "\n", line.text]
            is_sentence_end = bool(_SENTENCE_END.search(line.text))
            is_short = is_prose and right - line.right > 3 * spacing
    return "".join(fragments).strip()
