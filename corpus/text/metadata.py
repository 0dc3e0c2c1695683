"""Parse and merge a work's metadata from tables, headers and file names."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from pathlib import Path

lazy import langcodes

from corpus.text.dates import Date, parse_date
from corpus.text.errors import InputError
from corpus.text.languages import LISTED_LANGUAGES, get_base_code
from corpus.text.parser import Annotation
from corpus.text.structure import NO_STRUCTURE, Structure
from corpus.text.words import DEFAULT_RULE, WordCounts, normalise_text


@dataclass(frozen=True)
class ImportOptions:
    metadata: Path | None = None  # a table that overrides each directory's metadata table
    columns: Mapping[str, str] = field(default_factory=dict)  # column name to table heading
    language: str = ""  # for texts whose metadata gives none
    encoding: str = ""
    keep: frozenset[str] = frozenset()  # of "notes", "speakers" and "stage"
    skip_bad: bool = False


@dataclass(frozen=True)
class Claim:
    author: str
    status: str = "known"  # or disputed, rejected
    source: str = ""


@dataclass(frozen=True)
class Description:
    """A work's metadata from one table, header or file name."""

    title: str = ""
    claims: tuple[Claim, ...] = ()
    status: str = "anonymous"  # or known, disputed, joint
    composed: Date | None = None
    published: Date | None = None
    genre: str = ""
    language: str = ""
    group: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DecodedText:
    """A text and its metadata, before packing."""

    path: str  # relative to what was imported, with forward slashes
    original: bytes
    text: str  # clean and normalised
    description: Description
    reader: Mapping[str, str] = field(default_factory=dict)  # stored: format, encoding and options
    cuts: tuple[str, ...] = ()  # descriptions of the removed content, for the preview
    annotation: Annotation | None = None  # embedded in the file
    counts: WordCounts | None = None  # from a frequency table; the text is then empty
    filename_author: str = ""  # the known author, if only the file's name gives it
    is_exported: bool = False  # its metadata table has all the columns of an export
    structure: Structure = NO_STRUCTURE
    rule_version: int = DEFAULT_RULE.version  # older in the bundle of an earlier release


@cache
def parse_language_code(name: str) -> str:
    """Return the shortest ISO 639 code for `name`: "en" for "English", "eng" and "en-GB"."""
    name = name.strip()
    if name.lower() in ("", "und", "unknown"):
        return ""
    if get_base_code(name) in LISTED_LANGUAGES:  # loading the registry takes a tenth of a second
        return get_base_code(name)
    if re.fullmatch(r"[a-z]{2,3}([-_]\w+)*", name.lower()):
        code = re.split("[-_]", name.lower())[0]
        if langcodes.tag_is_valid(code):
            return code if len(code) == 2 else str(langcodes.get(code).language)
    try:
        return str(langcodes.find(name).language)
    except LookupError:
        raise InputError(
            f"The language “{name}” is not known. Give its ISO 639 code, such as en, fr or grc.",
            code="unknown_language",
        ) from None


# The status when a source does not state authorship. `combine_descriptions` never returns it.
UNSTATED = ""
EMPTY_DESCRIPTION = Description(status=UNSTATED)

_ANONYMOUS = re.compile(
    r"anon(ym(ous|e|us|o)?)?|an[oó]nimo|(author )?unknown( author)?|unbekannt|inconnu|none"
    r"|(author(ship)? )?(disputed|uncertain|doubtful|questioned|unidentified|not known)( author)?"
    r"|unattributed|unsigned|no author|dubi(ous|a|um)|spurious|incertus|ignoto|desconocido"
    r"|n/a|n\.av|(?-i:NA)|[-–—?]*",
    re.IGNORECASE,
)
_CONJUNCTION = re.compile(r",? (?:and|AND|&|und|et(?! al\b)) ")
_ORGANISATION = re.compile(
    r"\b(sons?|co|company|ltd|inc|department|ministry|committee|office|society)\b", re.IGNORECASE
)
_YEAR = r"(?:ca?\. ?|approximately )?\d{2,4}\??(?: ?B\.?C\.?(?:E\.?)?| ?A\.?D\.?)?"
_LIFE = (
    rf"(?:{_YEAR} ?[-–] ?(?:{_YEAR})?|[-–]{_YEAR}"
    rf"|(?:[bd]\.|fl\.|active) ?{_YEAR}(?:[-–]{_YEAR})?)"
)
_LIFE_DATES = re.compile(rf"(?:, ?{_LIFE}| ?[(\[]{_LIFE}[)\]]| \d{{4}}[-–]\d{{4}})\.?$")


def collapse_whitespace(text: str) -> str:
    return " ".join(normalise_text(text).split())


def split_names(names: Iterable[str]) -> list[str]:
    """Split each of `names` at "and" or "&", unless it names an organisation."""
    return [
        part
        for name in map(collapse_whitespace, names)
        for part in ([name] if _ORGANISATION.search(name) else _CONJUNCTION.split(name))
    ]


def remove_life_dates(name: str) -> str:
    return _LIFE_DATES.sub("", name)


def parse_authorship(names: Iterable[str], status: str = UNSTATED) -> tuple[tuple[Claim, ...], str]:
    """Return the claims and the work's status. A question mark after a name means disputed."""
    all_names = [collapse_whitespace(name) for name in names if name.strip()]
    author_names = [name for name in all_names if not _ANONYMOUS.fullmatch(name.strip("[]()."))]
    authors = list(dict.fromkeys(re.sub(r" ?(\(\?\)|\?)$", "", name) for name in author_names))
    if not authors:
        return (), "anonymous" if all_names and status in (UNSTATED, "known") else status
    if status in (UNSTATED, "known"):
        is_joint = len(authors) > 1 or len(author_names) < len(all_names)
        is_disputed = not set(authors) <= set(author_names)
        status = "disputed" if is_disputed else "joint" if is_joint else "known"
    claim_status = "known" if status in ("known", "joint") else "disputed"
    return tuple(Claim(author, claim_status) for author in authors), status


def clean_header_name(name: str) -> str:
    """Remove the life dates and remarks that library records append to `name`."""
    name = re.sub(r" ?(\(.*?\)|\[.*?\])\.?|,? \d{3,4}\??[-–](\d{3,4}\??)?\.?$", "", name)
    return remove_life_dates(name.strip())


def describe_from_header(
    title: str = "",
    authors: Iterable[str] = (),
    composed: str = "",
    published: str = "",
    language: str = "",
    genre: str = "",
) -> Description:
    """Build a Description, tolerating invalid values because users can seldom edit a header."""
    extra = {}

    def parse_header_date(name: str, wording: str) -> Date | None:
        with suppress(InputError):
            return parse_date(collapse_whitespace(wording))
        extra[f"unread {name} date"] = collapse_whitespace(wording)
        return None

    code = ""
    with suppress(InputError):
        code = parse_language_code(language)
    claims, status = parse_authorship(split_names(authors))
    dates = parse_header_date("composition", composed), parse_header_date("publication", published)
    title, genre = collapse_whitespace(title), collapse_whitespace(genre)
    return Description(title, claims, status, *dates, genre, code, extra=extra)


def validate_header_dates(header: Description) -> None:
    """Reject a reversed date range, which is an error and not merely an unknown notation."""
    for name in ("composition", "publication"):
        try:
            parse_date(header.extra.get(f"unread {name} date", ""))
        except InputError as error:
            if error.code == "reversed_date_range":
                raise InputError(
                    f"{error} Or give the date in a metadata table.", code=error.code
                ) from None


def describe_from_name(stem: str) -> Description:
    """Parse `stem` as `Author_Title[_Year]`. An author must contain a letter."""
    # Universal Dependencies file names start with the language code.
    if treebank := re.fullmatch(r"([a-z]{2,3})_\w+-ud-(?:train|dev|test)", stem):
        return describe_from_header(stem, language=treebank[1])
    parts = [part for part in stem.split("_") if part.strip()]
    year = r"1\d{3}|20[0-2]\d"
    date = parts.pop() if len(parts) > 2 and re.fullmatch(year, parts[-1]) else ""
    author = parts.pop(0) if len(parts) > 1 and re.search(r"[^\W\d]", parts[0]) else ""
    return describe_from_header(" ".join(parts), [author], date)


def fill_missing_fields(primary: Description, fallback: Description) -> Description:
    """Return `primary` with its empty fields taken from `fallback`."""
    claims, status = primary.claims, primary.status
    if status == UNSTATED:
        claims, status = fallback.claims, fallback.status
    elif not claims and status != "anonymous":
        claims, status = parse_authorship([claim.author for claim in fallback.claims], status)
    # The fallback's composition date must not override the primary's publication date.
    date_source = primary if primary.composed or primary.published else fallback
    return Description(
        primary.title or fallback.title,
        claims,
        status,
        date_source.composed,
        primary.published or fallback.published,
        primary.genre or fallback.genre,
        primary.language or fallback.language,
        primary.group or fallback.group,
        {**fallback.extra, **primary.extra},
    )


def combine_descriptions(*descriptions: Description) -> Description:
    """Merge `descriptions`, taking each field from the first that sets it."""
    work = reduce(fill_missing_fields, descriptions)
    if not work.claims and work.status in (UNSTATED, "known"):
        return replace(work, status="anonymous")
    return work
