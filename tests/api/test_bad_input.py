"""Bad input is rejected with an error code, and never causes a 500."""

import random

import pytest
from django.db import transaction
from django.urls import resolve

from api.schema import generate_schema
from tests.api.clients import Client, assert_error, create_api_client, create_user, get_operations
from tests.api.dataset import build_dataset, send_request
from tests.api.routes import ROWS

SAMPLE_SIZE = 2  # values per field; 14 covers nearly all
EDGE_CASE_VALUES = [
    None,
    True,
    -1,
    0,
    2**31,
    2**63 - 1,
    1.5,
    "",
    " ",
    "x" * 3000,
    "²",
    "%_\\'\"",
    [],
    [None],
    [[]],
    [2**63 - 1],
    ["x" * 3000],
    {},
    {"": ""},
]
EDGE_CASE_STRINGS = [
    "",
    "-1",
    "9" * 30,
    "9" * 5000,
    "nan",
    "1e999",
    "²",
    "%00",
    "%ED%A0%80",
    "%FF",
    "%25_%5C",
    "0001-01-01",
    "9999-12-31",
    "a=b",
]


@pytest.mark.parametrize(
    ("body", "code", "expected"),
    [
        ('{"name": "a\\u0000b"}', "invalid_character", "\\x00"),
        ('{"name": "\\ud800"}', "invalid_character", "\\ud800"),
        ('{"\\ud800": 1}', "invalid_character", "\\ud800"),
        ('{"name": "A", "born": 1e999}', "limit_exceeded", "born"),
        ('{"name": "A", "born": 99999999999999999999}', "limit_exceeded", "born"),
        ('{"name": "A", "born": NaN}', "parse_error", "NaN"),
        ('{"name": "A", "born": ' + "9" * 5000 + "}", "parse_error", "5000"),
        ("[" * 20 + "]" * 20, "limit_exceeded", "12"),
        ("[" * 100_000, "limit_exceeded", "12"),
        ("null", "null", "data"),
        ("[]", "invalid", "list"),
        (b'{"name": "\xff"}', "parse_error", "utf-8"),
        ('{"nmae": "A"}', "unknown_key", "name, aliases"),
        ('{"name": "A", "id": 7}', "unknown_key", "id"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_invalid_json_body_is_rejected(api, body, code, expected):
    assert_error(api.post("/api/authors/", body, content_type="application/json"), code, expected)


def test_invalid_url_is_rejected(api):
    assert_error(api.get("/api/findings/?verdikt=none"), "unknown_key", "verdikt", "limit")
    assert_error(api.get("/api/findings/?author=A&author=B"), "repeated_parameter", "author")
    assert_error(api.get("/api/findings/?author="), "blank", "author")
    assert_error(api.get("/api/findings/?ordering=best"), "invalid_choice", "-score")
    assert_error(api.get("/api/findings/?since=01/02/2027"), "invalid", "since")
    assert_error(api.get("/api/works/?limit=1001"), "max_value", "limit")
    assert_error(api.get("/api/works/", {"search": "x" * 60_000}), "limit_exceeded")
    assert_error(api.get("/api/works/", {"profile": ["richness>1"] * 999}), "limit_exceeded")
    assert_error(api.get("/api/runs/1/?limit=1"), "unknown_key", "limit")
    assert_error(api.post("/api/works/1/split/?least_words=2"), "unknown_key", "least_words")
    assert_error(api.post("/api/experiments"), "not_found", "slash", status=404)
    assert_error(api.get("/admin/corpus/work/?q=%00"), "invalid_character")


def test_access_errors_have_codes(api):
    assert_error(Client().get("/api/works/"), "not_authenticated", status=401)
    assert_error(api.get("/api/users/"), "permission_denied", status=403)
    assert_error(api.put("/api/works/1/"), "method_not_allowed", status=405)


def list_query_parameters(operation):
    return [item["name"] for item in operation.get("parameters", []) if item["in"] == "query"]


def list_body_keys(operation):
    components = generate_schema()["components"]["schemas"]
    return [
        key
        for content in operation.get("requestBody", {}).get("content", {}).values()
        for key in components[content["schema"]["$ref"].rpartition("/")[2]]["properties"]
    ]


def test_edge_case_values_cause_no_server_error(db):
    """Mutate valid requests, to reach the code after the first validation step."""
    dataset, api = build_dataset(), create_api_client(create_user("root", is_superuser=True))
    sample = random.Random(0).sample
    for method, url, data, _ in ROWS:
        view = resolve(url.partition("?")[0].format(**dataset.ids)).func
        if not hasattr(view, "actions"):
            continue
        http_method = "post" if method == "UPLOAD" else method.lower()
        operation = get_operations()[f"{view.initkwargs['basename']}_{view.actions[http_method]}"]
        url_prefix = url + "?&"["?" in url]
        variants = [
            (f"{url_prefix}{name}={value}", data)
            for name in list_query_parameters(operation)
            for value in sample(EDGE_CASE_STRINGS, SAMPLE_SIZE)
        ] + [
            (url, data | {name: value})
            for name in list_body_keys(operation)
            for value in sample(
                EDGE_CASE_STRINGS if method == "UPLOAD" else EDGE_CASE_VALUES, SAMPLE_SIZE
            )
        ]
        for variant in variants:
            with transaction.atomic():
                assert send_request(api, dataset, method, *variant).status_code < 500, variant
                transaction.set_rollback(True)
