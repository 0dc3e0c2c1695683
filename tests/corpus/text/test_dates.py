import pytest

from corpus.text.dates import format_years, parse_date
from tests.support.errors import raises_code

WORDINGS = {
    (1847, 1847): "1847|1847.0|[1847?]|c. 1847|ca.1847|1847~|12 March 1847|March 12th, 1847"
    "|1847-03-12|12/03/1847|3/28/1847|12.3.1847|12. März 1847|1847-03|Spring 1847|1847-21"
    "|1847-03-12T10:00:00Z|Friday, 12 March 1847|12-Mar-1847|18470312|1847-XX-XX",
    (1590, 1595): "1590–95|1590-5|1590/1595|c. 1590 – 1595|between 1590 and 1595|[1590..1595]"
    "|1590-03-01/1595-04|from 1590 to 1595|March 1590 - May 1595",
    (1590, 1599): "1590s|the 1590's|159X",
    (1601, 1700): "17th century",
    (None, 1616): "before 1616|../1616|not after 1616",
    (1616, None): "after 1616|1616/..|1616-",
    (-380, -380): "380 BC|c. 380 B.C.E.|-380|-0379",
    (-380, -370): "380–370 BC",
    (-400, -301): "4th century BC",
    (-27, 14): "27 BC – AD 14",
    (65, 65): "AD 65|65 CE|0065",
    (1700, 1700): "29 February 1700",
}


@pytest.mark.parametrize(
    ("wording", "years"),
    [(wording, years) for years, wordings in WORDINGS.items() for wording in wordings.split("|")],
)
def test_parse_date_returns_year_range(wording, years):
    date = parse_date(wording)
    assert (date.earliest, date.latest, date.wording) == (*years, wording)


@pytest.mark.parametrize("wording", ["", " ", "n.d.", "[n. d.]", "Unknown", "NA", "?"])
def test_parse_date_returns_none_for_undated(wording):
    assert parse_date(wording) is None


@pytest.mark.parametrize(
    ("wording", "code"),
    [
        ("1595/1590", "reversed_date_range"),
        ("370–380 BC", "reversed_date_range"),
        ("30 February 1847", "nonexistent_date"),
        ("1847-13-01", "nonexistent_date"),
        ("1900-02-29", "nonexistent_date"),
        ("01/02/47", "ambiguous_date"),
        ("1800s", "ambiguous_date"),
        ("8147", "future_date"),
        ("0 BC", "nonexistent_date"),
        ("45123", "serial_date"),
        ("last Tuesday", "invalid_date"),
    ],
)
def test_parse_date_rejects_invalid_date(wording, code):
    with raises_code(code, wording):
        parse_date(wording)


def test_reversed_range_error_states_parsed_years():
    with raises_code("reversed_date_range", "-370", "-380"):
        parse_date("370–380 BC")


@pytest.mark.parametrize(
    ("years", "expected"),
    [((-215, 49), "215 BCE–49 CE"), ((-215, -49), "215 BCE–49 BCE"), ((49, 215), "49–215")],
)
def test_format_years_names_both_eras_of_a_range_that_spans_them(years, expected):
    assert format_years(*years) == expected
