from io import StringIO

from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from analysis.models import ExperimentVersion

CONFIG = b"""
corpus.lang = "English"
mfw.min = 60
mfw.max = 60
analysis.type = "CA"
distance.measure = "wurzburg"
interactive.files = TRUE
"""


def test_command_applies_stylo_config_and_reports_ignored_settings(small, tmp_path):
    (config := tmp_path / "stylo_config.txt").write_bytes(CONFIG)
    errors = StringIO()
    call_command(
        "explore", "--corpus", "small", "--stylo-config", config, stdout=StringIO(), stderr=errors
    )
    version = ExperimentVersion.objects.get()
    assert (version.method, version.choice["split_apostrophes"]) == ("cluster", True)
    assert (version.parameters["features"], version.parameters["distance"]) == (60, "cosine_delta")
    assert "interactive.files" in errors.getvalue()


def test_admin_prefills_form_from_stylo_config(small, admin_client):
    upload = {"config": SimpleUploadedFile("stylo_config.txt", CONFIG)}
    page = admin_client.post(reverse("admin:analysis_experiment_stylo"), upload, follow=True)
    assert page.context["settings"]["features"].value() == 60
    assert page.context["form"]["split_apostrophes"].value()
    assert "interactive.files" in page.text
