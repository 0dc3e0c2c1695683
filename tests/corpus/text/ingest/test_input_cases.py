import json

import pytest

from corpus.text.document import create_text
from corpus.text.errors import InputError
from corpus.text.ingest.pipeline import list_sources
from corpus.text.metadata import ImportOptions
from corpus.text.words import WordRule
from tests.corpus.text.helpers import get_authors, read_texts, write_files
from tests.support import DATA_DIRECTORY

CHECKS = [
    pytest.param(file.parent, check, id=f"{file.parent.name}-{number}")
    for file in sorted((DATA_DIRECTORY / "input-cases").glob("*/expect.json"))
    for number, check in enumerate(json.loads(file.read_bytes())["checks"])
]


def iter_error_messages(path, options):
    try:
        sources = list_sources([path], ImportOptions(**options)).sources
    except InputError as error:
        yield str(error)
        return
    for source in sources:
        try:
            source.read()
        except InputError as error:
            yield str(error)


@pytest.mark.parametrize(("case", "check"), CHECKS)
def test_input_case_gives_expected_outcome(case, check, tmp_path):
    path, options = case / check["input"], dict(check["options"])
    if "metadata" in options:
        options["metadata"] = case / options["metadata"]
    if "repeat" in check:
        path = write_files(tmp_path, {path.name: path.read_bytes() * check["repeat"]})
    if check["outcome"] == "refused":
        message = "\n".join(iter_error_messages(path, options))
        assert all(name in message for name in check["message_names"])
        return
    for text, expected in zip(read_texts(path, **options).values(), check["texts"], strict=True):
        work = text.description
        counts = create_text(
            text.path, text.text, language=work.language, rule=WordRule(normalise_spelling=True)
        ).content.get_counts()
        date = work.composed or work.published
        actual = {
            "file": text.path.rpartition("/")[2],
            "author": "; ".join(get_authors(text)),
            "title": work.title,
            "date": date and {"earliest": date.earliest, "latest": date.latest},
            "word_count": counts.total,
            "counts": {word: counts.merge_case().get(word, 0) for word in expected["counts"]},
        }
        assert {key: actual[key] for key in expected} == expected


@pytest.mark.reference
def test_real_files_give_expected_text_and_metadata(real_corpus):
    formats = real_corpus("formats")
    texts = read_texts(*(formats / kind for kind in ("gutenberg", "html", "epub", "tei_dracor")))
    assert not [path for path, text in texts.items() if "gutenberg" in text.text.lower()]
    assert get_authors(texts["1404.txt"]) == ["Alexander Hamilton", "John Jay", "James Madison"]
    assert texts["hamlet.xml"].text.endswith("Go, bid the soldiers shoot.")
    assert texts["hamlet.xml"].description.published.earliest == 1603
