"""The question form: its options, its live summary, and pasted texts."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import QueryDict

from analysis.admin.forms import SettingsForm
from analysis.admin.options import WorkIndex
from analysis.admin.preview import iter_weaknesses
from analysis.core.case import build_case
from analysis.core.method import find_method
from analysis.durations import estimate_seconds, format_duration
from analysis.models import ExperimentVersion
from corpus.models import Corpus, Work
from corpus.text.document import create_text
from tests.support.forms import get_default_form_data

URL = "/admin/analysis/experiment/ask/attribute/"
TEXTS = [
    create_text("a1.txt", "word " * 600, "Ash", genre="letter"),
    create_text("a2.txt", "word " * 600, "Ash", genre="letter"),
    create_text("b1.txt", "word " * 600, "Birch", genre="sermon"),
    create_text("q.txt", "word " * 100, genre="letter", title="The Query"),
]


def submit_question(client, **changes):
    context = client.get(URL).context
    data = get_default_form_data(context["form"]) | get_default_form_data(context["settings"])
    return client.post(URL, data | {"run": "", "shown": "ridge", "method": "ridge"} | changes)


@pytest.mark.parametrize(
    ("where", "questioned", "expected"),
    [
        ([], ["q.txt", "author=Birch"], ["b1.txt", "q.txt"]),
        (["author=Ash"], ["q.txt"], ["q.txt"]),
        ([], ["genre=letter", "author=Ash"], ["a1.txt", "a2.txt"]),
    ],
)
def test_file_name_adds_to_conditions(where, questioned, expected):
    case = build_case("attribute", TEXTS, where, questioned)
    assert [text.name for text in case.questioned] == expected


@pytest.mark.parametrize(
    ("source", "query", "expected"),
    [
        ("authors", "", ["Ash", "Birch"]),
        ("works", "QUERY the", ["q.txt"]),
        ("works", "birch", ["author=Birch", "b1.txt"]),
        ("facets", "1850-1870", ["date=1850-1870"]),
        ("exclusions", "sermon", ["genre!=sermon"]),
    ],
)
def test_options_match_query(source, query, expected):
    assert [option[0] for option in WorkIndex(TEXTS).list_options(source, query)] == expected


def test_weaknesses_name_rivals_genre_and_length():
    messages = [
        message for message, _ in iter_weaknesses("attribute", build_case("attribute", TEXTS))
    ]
    expected_prefixes = [
        "Too few rivals: 2 authors",
        "Too little known text by Birch.",
        "Another genre: no known work by Birch is",
        "Too little text: fewer than 500 words in “The Query”",
    ]
    assert all(map(str.startswith, messages, expected_prefixes, strict=True))


def test_preview_follows_catalogue_edits(admin_client, small):
    def get_summary(**data):
        return admin_client.post(f"{URL}preview/", {"corpora": small.pk} | data).json()["summary"]

    assert "48 known works" in get_summary() and "3 questioned works" in get_summary()
    assert "No work matches" in get_summary(where="genre=epic")
    small.works.remove(Work.objects.get(path="Oak_3.txt"))
    assert "47 known works" in get_summary()


def test_pasted_text_is_questioned_in_private_corpus(admin_client, admin_user, small):
    rejected = submit_question(admin_client, pasted="Ça va, mon ami", candidates="Nobody")
    assert "no known work by Nobody" in rejected.text
    file = SimpleUploadedFile("a.txt", b"Other words")
    assert "not both" in submit_question(admin_client, pasted="Words", file=file).text
    assert Corpus.objects.count() == 1

    submit_question(admin_client, pasted="Ça va, mon ami", where="genre=letter")
    work = ExperimentVersion.objects.get().questioned.entries.get().work
    assert (work.title, work.status, work.text.words) == ("Ça va, mon ami…", "anonymous", 4)
    assert (work.home.owner, work.home.sharing) == (admin_user, "private")
    assert small.works.count() == 51


def test_dictionary_setting_is_read_from_rows():
    method, data = find_method("attribute"), QueryDict(mutable=True)
    data.update(get_default_form_data(SettingsForm(method)))
    data.setlist("set-ridge-priors_key", ["Ash", "Birch", ""])
    data.setlist("set-ridge-priors_value", ["2", "0", ""])
    form = SettingsForm(method, data)
    assert form.is_valid()
    assert method.parameters.parse_values(form.cleaned_data).priors == {"Ash": 2, "Birch": 0}
    data.setlist("set-ridge-priors_key", ["Ash", "Ash", ""])
    assert "priors" in SettingsForm(method, data).errors


def test_duration_without_earlier_runs_is_nominal(db):
    # 2 s to start, and 0.8 s for each of 97 + 3 million words.
    seconds = estimate_seconds("attribute", "ridge", 1000, 97_000_000)
    assert (seconds, format_duration(seconds)) == (82, "about 1 minute")
