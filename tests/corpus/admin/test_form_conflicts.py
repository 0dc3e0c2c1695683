"""Forms neither discard submitted values nor overwrite a concurrent edit."""

from django.core.files.uploadedfile import SimpleUploadedFile

from corpus.catalogue.texts import correct_text
from corpus.catalogue.works import edit_works
from corpus.models import Work
from tests.api.clients import assert_error, create_api_client, get_error_detail
from tests.support.pages import get_admin_url, get_form_values, get_page_text


def get_text(work):
    return Work.objects.get(pk=work.pk).text.stored_text.get_clean_text()


def create_uploaded_file():
    return SimpleUploadedFile("new.txt", b"From a file.")


def test_correction_form_rejects_edited_text_with_file(curator, works):
    url = get_admin_url("work_correct", works["a"].pk)
    data = get_form_values(curator.get(url))
    page = curator.post(url, data | {"text": "Typed.", "file": create_uploaded_file()})
    assert "both edited the text and chose a file" in get_page_text(page)
    assert works["a"].versions.count() == 1
    curator.post(url, get_form_values(page))
    assert get_text(works["a"]).strip() == "Typed."


def test_correction_form_can_be_resubmitted_after_conflict(curator, works):
    url = get_admin_url("work_correct", works["a"].pk)
    data = get_form_values(curator.get(url))
    correct_text(works["a"], "Concurrent.")
    page = curator.post(url, data | {"text": "Typed."})
    assert "Someone else changed" in get_page_text(page) and get_text(works["a"]) == "Concurrent."
    curator.post(url, get_form_values(page))
    assert get_text(works["a"]).strip() == "Typed."


def test_correction_file_can_be_resubmitted_after_conflict(curator, works):
    url = get_admin_url("work_correct", works["a"].pk)
    data = get_form_values(curator.get(url))
    correct_text(works["a"], "Concurrent.")
    page = curator.post(url, data | {"file": create_uploaded_file()})
    curator.post(url, get_form_values(page) | {"file": create_uploaded_file()})
    assert get_text(works["a"]) == "From a file."


def test_admin_bulk_edit_detects_concurrent_edit(curator, works):
    url = get_admin_url("work_changelist")
    selection = {
        "action": "edit_selected",
        "index": 0,
        "_selected_action": [works["a"].pk, works["b"].pk],
    }
    data = get_form_values(curator.post(url, selection))
    edit_works(Work.objects.filter(path="b.txt"), {"group": "concurrent"})
    page = curator.post(url, data | {"group": "typed", "confirm": ""})
    assert "Someone else changed" in get_page_text(page)
    assert not Work.objects.filter(group="typed").exists()
    curator.post(url, get_form_values(page) | {"confirm": ""})
    assert Work.objects.filter(group="typed").count() == 2


def test_api_bulk_edit_checks_revisions(curator, works):
    api, first, second = create_api_client(curator.user), works["a"].pk, works["b"].pk
    api.send_json("works/edit/", works=[second], changes={"group": "concurrent"})

    def post_edit(revisions):
        body = {"works": [first, second], "changes": {"group": "new"}, "revisions": revisions}
        return api.post("/api/works/edit/", body)

    assert_error(post_edit({first: 1, second: 1}), "edit_conflict", f"work {second} ", status=409)
    assert_error(post_edit({first: 1}), "invalid_revisions")
    assert "integer" in get_error_detail(post_edit({"first": 1}))
    assert not Work.objects.filter(group="new").exists()
    assert post_edit({first: 1, second: 2}).json() == {"works": 2}


def test_split_previews_changed_pattern_instead_of_splitting(curator, works):
    volume = works["a"]
    correct_text(volume, "Chapter 1\n\nOne.\nNOTE a\nTwo.\n\nChapter 2\n\nThree.\nNOTE b\nFour.\n")
    url = get_admin_url("work_split", volume.pk) + "?least_words=1&keep_front=on"
    data = get_form_values(curator.get(url))
    page = curator.post(url, data | {"pattern": "^NOTE"}, follow=True)
    assert "Nothing was split" in page.text and not volume.pieces.exists()
    curator.post(page.redirect_chain[-1][0], get_form_values(page))
    titles = [piece.title for piece in volume.pieces.order_by("path")]
    assert titles == ["Alder: front matter", "Alder: NOTE a", "Alder: NOTE b"]
