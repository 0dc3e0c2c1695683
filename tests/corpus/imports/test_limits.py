"""Input that is too large, or that a database cannot store, is rejected with its cause."""

import json
import random
import tracemalloc

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st

from corpus.imports import uploads
from corpus.models import Corpus
from corpus.text import words
from corpus.text.ingest.pipeline import list_sources
from corpus.text.metadata import ImportOptions
from tests.api.clients import assert_error, create_api_client, create_user
from tests.corpus.text.helpers import create_zip, write_files
from tests.support.errors import raises_code
from tests.support.fixtures import run_command
from tests.support.limits import set_import_limit


@pytest.mark.parametrize("in_archive", [False, True])
def test_total_limit_counts_the_unpacked_size_of_documents(tmp_path, monkeypatch, in_archive):
    set_import_limit(monkeypatch, "MAX_IMPORT_BYTES", 15_000)
    files = dict.fromkeys(["a.docx", "b.epub"], create_zip({"part.xml": "x" * 10_000}))
    write_files(tmp_path, {"texts.zip": create_zip(files)} if in_archive else files)
    with raises_code("limit_exceeded", "GB"):
        list_sources([tmp_path], ImportOptions())


def test_oversized_upload_is_rejected_before_any_file_is_written(db, monkeypatch):
    set_import_limit(monkeypatch, "MAX_IMPORT_BYTES", 1000)
    monkeypatch.setattr(uploads, "MAX_MULTIPART_OVERHEAD_BYTES", 0, raising=False)
    monkeypatch.setattr(
        uploads.Upload, "create_file", lambda *_: pytest.fail("A file was created.")
    )
    user = create_user("curator", "curator")
    client = create_api_client(user)
    response = client.upload({"a.txt": "word " * 1000}, corpus="new")
    assert_error(response, "limit_exceeded")
    client.force_login(user)
    data = {"files": SimpleUploadedFile("a.txt", b"word " * 1000), "corpus": "new"}
    page = client.post("/admin/corpus/corpus/import/", data, format="multipart")
    assert "over the limit" in page.text


@given(
    st.text("abé字 \n.,。'’-\u200d\u0301" + "1", max_size=80),
    st.integers(1, 12),
    st.builds(words.WordRule, st.booleans(), st.booleans()),
)
def test_chunked_tokens_equal_unchunked_tokens(text, chunk_length, rule):
    def serialize_tokens():
        tokens = words.tokenise_text(text, rule)
        arrays = tokens.ids, tokens.gaps, tokens.get_counts().counts
        return tokens.forms, tokens.word_forms, [array.tolist() for array in arrays]

    expected = serialize_tokens()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "CHUNK_LENGTH", chunk_length)
        assert serialize_tokens() == expected


def test_tokenising_a_long_text_allocates_under_four_bytes_per_character(monkeypatch):
    monkeypatch.setattr(words, "CHUNK_LENGTH", 20_000, raising=False)
    text = "It’s a truth, universally acknowledged. " * 25_000
    tracemalloc.start()
    try:
        words.tokenise_text(text)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * len(text)


def create_incompressible_name(length):
    return "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x9FFF), k=length)))


@pytest.mark.parametrize(
    ("name", "content", "value"),
    [
        ("t.csv", f"id,text\n{create_incompressible_name(980)},Words.", "2,946 bytes"),
        (
            "t.csv",
            'id,text,attributions\na,Words.,"[{""author"": ""A\\u0000""}]"',
            "claims",
        ),
        ("pairs.jsonl", json.dumps({"id": "a\0", "pair": ["One.", "Two."]}), r"\x00"),
        ("pairs.jsonl", json.dumps({"id": "\ud800", "pair": ["One.", "Two."]}), r"\ud800"),
    ],
    ids=["long path", "NUL in author", "NUL in path", "surrogate in path"],
)
def test_import_rejects_values_that_postgresql_cannot_store(db, tmp_path, name, content, value):
    with raises_code("unreadable_files", value):
        run_command("import", write_files(tmp_path, {name: content}), "--corpus", "new")
    assert not Corpus.objects.exists()


@pytest.mark.parametrize("value", ["a\0", "a\udce9"], ids=["NUL", "not UTF-8"])
def test_commands_reject_invalid_characters_in_arguments(small, small_directory, value):
    for arguments in (
        ["import", small_directory, "--corpus", value],
        ["works", "--corpus", value],
        ["edit", "--corpus", "small", "--set", f"extra:{value}=x"],
        ["attribute", "--corpus", "small", "--name", value],
    ):
        with raises_code("invalid_character"):
            run_command(*arguments)
