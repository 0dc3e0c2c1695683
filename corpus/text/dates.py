"""Parse scholarly date notations into an earliest and a latest year."""

import calendar
import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

lazy import edtf

from corpus.text.document import Years
from corpus.text.errors import InputError

_UNDATED = re.compile(
    r"[-?\s]*|n\.? ?d\.?|s\.? ?[ad]\.?|o\.? ?j\.?|n/?a|n\.av\."
    r"|no date|undated|unknown|none|null|xxxx"
)
_UNCERTAINTY = re.compile(
    r"^(?:circa|about|around|approx\.?|probably|vers|um|ca?\.?) ?(?=\d)|[?~%]"
)
_BEFORE = r"(?:before|by|until|not after|ante|pre|bef\.?|avant|vor|<=?)[ -]?(.+)"
_AFTER = r"(?:after|since|from|not before|post|aft\.?|après|nach|>=?)[ -]?(.+)"
_BCE = r" ?b\.? ?c\.?(?: ?e\.?)?$"
_CE = r"^a\.?d\.? ?| ?(?:a\.? ?d|c\.? ?e)\.?$"
_TIME_OF_DAY = r"[t ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?$"
_WEEKDAY = r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? "
_RANGE_SEPARATOR = r" ?(?:-+|/|\.\.| to | and | or ) ?"
_MONTHS = (
    "january janvier januar enero gennaio",
    "february février februar febrero febbraio",
    "march mars märz marzo",
    "april avril abril aprile",
    "may mai mayo maggio",
    "june juin juni junio giugno",
    "july juillet juli julio luglio",
    "august août agosto",
    "september septembre septiembre settembre",
    "october octobre oktober octubre ottobre",
    "november novembre noviembre",
    "december décembre dezember diciembre dicembre",
)
_MONTH_NUMBERS = {
    name[:length]: number
    for number, names in enumerate(_MONTHS, 1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_SEASONS = {"spring", "summer", "autumn", "fall", "winter", "early", "mid", "late"}


@dataclass(frozen=True)
class Date:
    """A range of years. None is an open end, and -44 is 44 BCE."""

    earliest: int | None
    latest: int | None
    wording: str


class _DateError(InputError):
    """An invalid date. `parse_date` prepends the wording to the message."""

    def __init__(self, message: str, code: str = "invalid_date") -> None:
        super().__init__(message, code)


@lru_cache(maxsize=4096)
def parse_date(wording: str) -> Date | None:
    """Parse `wording`. Return None if it is blank or means "undated"."""
    wording = wording.strip()
    try:
        if explicit_range := re.fullmatch(r"(?s)(.*?) ?\[years (-?\d+)?\.\.(-?\d+)?\]", wording):
            first, last = (int(year) if year else None for year in explicit_range.groups()[1:])
            return Date(*_validate_order(first, last), explicit_range[1])
        normalised = re.sub(r"[\u2010\u2011\u2212]", "-", " ".join(wording.lower().split()))
        if _UNDATED.fullmatch(normalised.strip("[]")):
            return None
        normalised = re.sub(r"[\u2012-\u2015]", "--", normalised)
        years = (
            _parse_years(normalised)
            or _parse_years(normalised.strip("[]()."))
            or _parse_edtf(re.sub(r"^(\.\.)?/|/(\.\.)?$", "", wording))
        )
        # An EDTF interval or set has no bound at an open or unknown end.
        years = (
            None if re.match(r"[\[{]?(\.\.(?!\.)|/)", normalised) else years[0],
            None if re.search(r"((?<!\.)\.\.|/)[\]}]?$", normalised) else years[1],
        )
        if years[0] is not None and years[0] > datetime.date.today().year + 1:
            raise _DateError("lies in the future. Correct the year", "future_date")
        return Date(*_validate_order(*years), wording)
    except _DateError as error:
        raise InputError(f"The date “{wording}” {error}.", code=error.code) from None


def get_work_years(composed: str, published: str) -> Years:
    """Return the years of `composed`, or else of `published`."""
    date = parse_date(composed) or parse_date(published)
    return (date.earliest, date.latest) if date else (None, None)


def format_date(date: Date | None) -> str:
    """Return a string that `parse_date` parses back to `date`."""
    if date is None:
        return ""
    with suppress(InputError):
        if parse_date(date.wording) == date:
            return date.wording
    return format_date_with_years(date)


def format_date_with_years(date: Date) -> str:
    """Return the wording of `date`, followed by its explicit year range."""
    first, last = ("" if year is None else year for year in (date.earliest, date.latest))
    return f"{date.wording} [years {first}..{last}]".lstrip()


def repair_bundled_dates(dates: dict[str, str], imported: dict[str, Any]) -> dict[str, str]:
    """Return the damaged `dates` without the `[years ..]` that `bundle read` 0.1.0 appended.

    It appended that to both dates of a work, even blank ones, as `imported` then shows.
    """
    suffix = re.compile(r"(?: ?\[years \.\.\])+$")
    if not all(suffix.search(imported.get(name, "")) for name in ("composed", "published")):
        return {}
    repaired = {}
    for name, wording in dates.items():
        if (original := suffix.sub("", wording)) != wording:
            with suppress(InputError):  # the user entered the suffix, and it is required
                parse_date(original)
                repaired[name] = original
    return repaired


def _validate_order(earliest: int | None, latest: int | None) -> Years:
    if earliest is not None and latest is not None and earliest > latest:
        raise _DateError(
            f"starts in {earliest} but ends in {latest}. Put the earlier year first",
            "reversed_date_range",
        )
    return earliest, latest


def _parse_years(text: str) -> Years | None:
    if years := _parse_single_date(text):
        return years
    limit = re.fullmatch(_BEFORE, text) or re.fullmatch(r"(?:\.\./?|/)(.+)", text)
    if limit and (years := _parse_single_date(limit[1])):
        return None, years[1]
    limit = re.fullmatch(_AFTER, text) or re.fullmatch(r"(.+?) ?(?:/?\.\.|/|-+)", text)
    if limit and (years := _parse_single_date(limit[1])):
        return years[0], None
    text = re.sub(r"^(?:between|from) ", "", text)
    for separator in re.finditer(_RANGE_SEPARATOR, text):
        if span := _parse_range(text[: separator.start()], text[separator.end() :]):
            return span
    return None


def _parse_range(start: str, end: str) -> Years | None:
    start, end = _UNCERTAINTY.sub("", start), _UNCERTAINTY.sub("", end)
    if re.search(_BCE, end) and not re.search(f"{_BCE}|{_CE}", start):
        start += " bc"
    elif re.search(_CE, end) and start.isdecimal():
        start += " ad"
    elif start.isdecimal() and end.isdecimal() and len(end) < len(start):
        end = start[: -len(end)] + end
    first, last = _parse_single_date(start), _parse_single_date(end)
    return (first[0], last[1]) if first and last else None


def _parse_single_date(text: str) -> tuple[int, int] | None:
    """Parse a single day, month, year, decade or century."""
    text = re.sub(f"{_TIME_OF_DAY}|{_WEEKDAY}", "", _UNCERTAINTY.sub("", text)).strip()
    if re.search(_BCE, text):
        years = _parse_period(re.sub(_BCE, "", text), has_era=True)
        return (-years[1], -years[0]) if years else None
    if negative := re.fullmatch(r"-(\d{4})(?:-\d\d){0,2}|-([1-9]\d{0,2})", text):
        # Four digits are EDTF, which counts a year zero.
        year = -int(negative[1]) - 1 if negative[1] else -int(negative[2])
        return year, year
    return _parse_period(re.sub(_CE, "", text), has_era=bool(re.search(_CE, text)))


def _parse_period(text: str, has_era: bool) -> tuple[int, int] | None:
    if re.fullmatch(r"\d{1,4}" if has_era else r"\d{3,4}(?:\.0+)?", text):
        return _validate_day(int(float(text)))
    if re.fullmatch(r"[1-4]\d{4}(?:\.\d+)?", text):
        raise _DateError(
            "looks like a spreadsheet's count of days. Format its cell as a date", "serial_date"
        )
    if decade := re.fullmatch(r"(?:the |(?:early|mid|late)[ -])*(\d{2,3}0)['’]?s", text):
        year = int(decade[1])
        if year % 100 == 0:
            raise _DateError(
                f"may be a decade or a century. Write {year}–{year + 9} or {year}–{year + 99}",
                "ambiguous_date",
            )
        return year, year + 9
    pattern = r"(?:the |(?:early|mid|late)[ -])*([1-9]\d?)(?:st|nd|rd|th)[ -]c(?:entury|ent\.?|\.)?"
    if century := re.fullmatch(pattern, text):
        return int(century[1]) * 100 - 99, int(century[1]) * 100
    if iso := (
        re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text)
        or re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])", text)
        or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text)
    ):
        return _validate_day(*map(int, iso.groups()))
    if (season := re.fullmatch(r"(\d\d(\d\d))-(2[1-4])", text)) and season[2] >= season[3]:
        return _validate_day(
            int(season[1])
        )  # an EDTF season, since it cannot be a range such as 1820-21
    if local := re.fullmatch(r"(?:(\d\d?)[-/.] ?)?(\d\d?)[-/.] ?(\d{4})", text):
        # Only the year is stored, so the order of day and month does not matter.
        return _validate_day(int(local[3]), *sorted((int(local[1] or 1), int(local[2]))))
    if re.fullmatch(r"(?:(?:\d\d?|[a-z]{3})[-/. ]){0,2}\d\d?", text):
        if text.isdecimal():
            return None
        raise _DateError(
            "does not say which century. Write the year with four digits", "ambiguous_date"
        )
    return _parse_named_month(text)


def _parse_named_month(text: str) -> tuple[int, int] | None:
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th|er)\b", "", text))
    words = [part for part in parts if not part.isdecimal() and part not in ("of", "the", "de")]
    numbers = sorted((part for part in parts if part.isdecimal()), key=len, reverse=True)
    if len(words) != 1 or not (words[0] in _MONTH_NUMBERS or words[0] in _SEASONS):
        return None
    if [len(number) > 2 for number in numbers] not in ([True], [True, False]):
        return None
    return _validate_day(int(numbers[0]), _MONTH_NUMBERS.get(words[0], 1), *map(int, numbers[1:]))


def _validate_day(year: int, month: int = 1, day: int = 1) -> tuple[int, int]:
    if year == 0:
        raise _DateError(
            "names a year zero. Write 1 BC or AD 1, or leave it blank", "nonexistent_date"
        )
    julian_leap_day = (month, day) == (2, 29) and year % 4 == 0 and year < 1800
    if not (1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1] + julian_leap_day):
        raise _DateError(
            "is not in the calendar. Correct it, or give the year alone", "nonexistent_date"
        )
    return year, year


def _parse_edtf(wording: str) -> Years:
    try:
        date = edtf.parse_edtf(wording)
        ends = date.lower_strict(), date.upper_strict()
    except Exception:  # edtf raises many exception types for invalid input
        raise _DateError(
            "is not understood. Write it like 1847, c. 1600, 1590–95, 1590s, before 1616, "
            "380 BC, AD 65 or 12 March 1847"
        ) from None
    first, last = (
        None if isinstance(end, float) else end.tm_year - (end.tm_year <= 0) for end in ends
    )
    return first, last


def format_years(first: int | None, last: int | None) -> str:
    ends = [
        "?" if year is None else f"{-year} BCE" if year < 0 else str(year) for year in (first, last)
    ]
    if first is not None and last is not None and first < 0 < last:
        ends[1] += " CE"
    return ends[0] if first == last else "–".join(ends)
