import pytest
import schemathesis
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from accounts.models import Token
from analysis.core.method import iter_methods
from tests.api.clients import create_user
from tests.api.dataset import build_dataset

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_schema_validates_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")


def test_schema_describes_every_method_parameter(api):
    schemas = api.get_content("schema/")["components"]["schemas"]
    method_schemas = [schemas[c["$ref"].rpartition("/")[2]] for c in schemas["Parameters"]["anyOf"]]
    assert {schema["title"]: set(schema["properties"]) for schema in method_schemas} == {
        f"{method.task}: {method.name}": set(method.parameters.model_fields)
        for method in iter_methods()
    }


@pytest.fixture
def dataset(db):
    return build_dataset()


@pytest.fixture
def application(dataset):
    """Like Django's test client, it keeps the test's connection open between requests."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_schemathesis_finds_no_server_error_or_schema_violation(dataset, application):
    key = Token(user=create_user("root", is_superuser=True), name="fuzz").issue_key()
    headers = {"Authorization": f"Token {key}"}
    schema = schemathesis.openapi.from_wsgi("/api/schema/", application, headers=headers)

    @settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(data=st.data())
    def check_conformance(operation, data):
        case = data.draw(operation.as_strategy())
        if "{id}" in case.path:
            resource = case.path.split("/")[2]
            case.path_parameters["id"] = dataset.ids[
                "corpus" if resource == "corpora" else resource[:-1]
            ]
        with transaction.atomic():
            case.call_and_validate(headers=headers, checks=CHECKS)
            transaction.set_rollback(True)

    for result in schema.get_all_operations():
        check_conformance(result.ok())


def test_patch_schemas_require_revision_and_omit_read_only_keys(api):
    schema = api.get_content("schema/")["components"]["schemas"]["PatchedGenreRequest"]
    assert (schema["required"], set(schema["properties"])) == (["revision"], {"name", "revision"})
