"""The same experiment through the command line, the API and the admin."""

import pytest

from tests.support.fixtures import run_command, run_queued_jobs
from tests.support.forms import get_default_form_data


@pytest.mark.reference
def test_delta_ranks_madison_first_in_every_interface(admin_client, real_corpus):
    run_command("import", real_corpus("federalist"), "--corpus", "f")
    command_run = run_command("attribute", "--corpus", "f", "--method", "delta")

    payload = {"task": "attribute", "corpora": ["f"], "method": "delta"}
    api_run_id = admin_client.post("/api/experiments/", payload, "application/json").json()["run"]

    url = "/admin/analysis/experiment/ask/attribute/"
    page = admin_client.get(url, {"method": "delta"}).context
    form = get_default_form_data(page["form"]) | get_default_form_data(page["settings"])
    response = admin_client.post(url, form | {"run": "", "shown": "delta"}, follow=True)
    run_queued_jobs()

    assert [finding["scores"][0]["candidate"] for finding in command_run["findings"]] == [
        "Madison"
    ] * 12
    assert admin_client.get(f"/api/runs/{command_run['id']}/").json() == command_run
    for run_id in (api_run_id, response.context["run"].pk):
        assert run_command("compare", command_run["id"], run_id)["identical"]
