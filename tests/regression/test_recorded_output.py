"""Compare every method's result, the commands' JSON and the API with recorded output.

These tests call public interfaces only. New keys may be added; recorded keys may not change.
After a deliberate change, record the affected tests again:

    WORDPRINT_RECORD=1 pytest tests/regression -k NAME
"""

import io
import json
import lzma
import os
from pathlib import Path

import pytest
from django.core.management import call_command

DATA_DIRECTORY = Path(__file__).parents[1] / "data" / "regression"
# Timestamps, software versions and database ids differ between executions.
VOLATILE_KEYS = {
    *("created", "ended", "started", "software", "id", "run", "runs", "work"),
    *("experiment", "repeats", "home", "corpora"),
}
VOLATILE_COLUMNS = {"work"}
SWEEP = "features_from=50 features_step=50 features=200"
TASK_OPTIONS = {
    "attribute": [f"--candidate={name}" for name in ("Ash", "Birch", "Cedar", "Elm")],
    "verify": ["--author=Ash", "--set=trials=16", "--set=known_words=3000"],
    "date": ["--set=folds=4"],
    "explore": [],
}
CLASSIFIERS = "delta nsc nsc_open svm knn naive_bayes logistic length_study"
METHOD_SETTINGS = {
    ("attribute", "ridge"): "",
    ("attribute", "tune"): "methods=delta,svm features=30,100 folds=3",
    **{("attribute", name): "features=100 folds=3" for name in CLASSIFIERS.split()},
    ("verify", "whitened"): "features=300",
    ("verify", "imposters"): "features=100 rounds=30",
    ("verify", "bdi"): "features=100 rounds=30",
    ("verify", "unmasking"): "features=60 chunks=10",
    ("verify", "compression"): "known_words=2000 order=3 references=1",
    ("verify", "lambdag"): "order=2 references=2",
    ("verify", "neural"): "features=100 chunk_size=1000 epochs=20 size=8",
    ("verify", "function_words"): "",
    ("verify", "surprisal"): "",
    ("date", "drift"): "",
    ("date", "linear"): "",
    ("date", "guide"): "features=20 pruning_folds=3",
    ("date", "cart"): "features=20 pruning_folds=3",
    ("date", "elastic_net"): "features=50",
    ("date", "forest"): "features=20 trees=10",
    ("date", "study"): "families=lexical,entropic genres=tale:prose;letter:prose "
    "sample_size=500 leaf_size=2 folds=3 pruning_folds=3",
    **{("explore", name): "" for name in ("distances", "cluster", "pca", "mds", "tsne")},
    ("explore", "frequencies"): "sampling=random sample_size=300 samples=2 features=20",
    ("explore", "outliers"): "",
    ("explore", "consensus"): SWEEP,
    ("explore", "network"): SWEEP,
    ("explore", "zeta"): "primary=author=Ash secondary=author=Birch slice_words=500",
    ("explore", "trend"): "word_list=the,upon",
    ("explore", "rolling"): "window=500 step=250",
}
API_PATHS = "corpora works authors genres experiments runs findings presets users groups tokens"


def run_command(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())


def mask_volatile_values(value):
    if isinstance(value, list):
        return [mask_volatile_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "columns" in value and "data" in value:
        indices = [i for i, name in enumerate(value["columns"]) if name not in VOLATILE_COLUMNS]
        return value | {"data": [[row[i] for i in indices] for row in value["data"]]}
    return {k: "*" if k in VOLATILE_KEYS else mask_volatile_values(v) for k, v in value.items()}


def assert_contains(actual, expected, path):
    if isinstance(expected, dict):
        assert not expected.keys() - actual.keys(), path
        for key, item in expected.items():
            assert_contains(actual[key], item, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, item in enumerate(expected):
            assert_contains(actual[index], item, f"{path}/{index}")
    elif actual != expected:
        assert isinstance(expected, float), f"{path}: {actual!r} != {expected!r}"
        assert actual == pytest.approx(expected, rel=1e-3, abs=1e-4), path


def assert_matches_recording(name, actual):
    path = DATA_DIRECTORY / f"{name}.json.xz"
    if os.environ.get("WORDPRINT_RECORD"):
        path.write_bytes(lzma.compress(json.dumps(actual).encode()))
    assert_contains(actual, json.loads(lzma.decompress(path.read_bytes())), name)


@pytest.mark.parametrize(("task", "method"), METHOD_SETTINGS)
def test_method_result_matches_recording(small, task, method):
    options = [f"--set={setting}" for setting in METHOD_SETTINGS[task, method].split()]
    options += ["--author=Ash", "--author=Birch"] if method == "study" else []
    run = run_command(task, "--corpus=small", f"--method={method}", *TASK_OPTIONS[task], *options)
    assert_matches_recording(f"{task}-{method}", mask_volatile_values(run))


def test_word_rule_seeds_match_recording(small):
    settings = METHOD_SETTINGS["explore", "frequencies"].split()
    options = ["--keep-hyphens", "--seed=7", *(f"--set={setting}" for setting in settings)]
    run = run_command("explore", "--corpus=small", "--method=frequencies", *options)
    assert_matches_recording("word-rule", mask_volatile_values(run))


def test_command_json_matches_recording(small):
    run = run_command("explore", "--corpus=small", "--method=distances", "--where=author=Ash")
    output = {
        "works": run_command("works", "--corpus=small"),
        "frequencies": run_command("frequencies", "--corpus=small", "--top=3"),
        "health": run_command("health", "--corpus=small"),
        "search": run_command("search", "upon the", "--corpus=small"),
        "show": run_command("show", run["id"]),
        "rerun": run_command("rerun", run["id"]),
        "check-data": run_command("check_data"),
    }
    assert_matches_recording("commands", mask_volatile_values(output))


def test_method_parameters_match_recording(db):
    methods = {f"{method['task']}-{method['name']}": method for method in run_command("methods")}
    assert_matches_recording("methods", methods)


def test_api_json_matches_recording(small, admin_client):
    run_command("verify", "--corpus=small", "--method=function_words", *TASK_OPTIONS["verify"])
    output = {}
    for name in API_PATHS.split():
        output[f"{name} list"] = page = admin_client.get(f"/api/{name}/?limit=3").json()
        page["next"] = bool(page["next"])
        for item in page["results"][:1]:
            output[f"{name} detail"] = admin_client.get(f"/api/{name}/{item['id']}/").json()
    assert_matches_recording("api", mask_volatile_values(output))


def list_properties(schema, components):
    """Return the nested property names of a JSON schema, with references resolved."""
    if "$ref" in schema:
        return list_properties(components[schema["$ref"].rpartition("/")[2]], components)
    properties = {
        name: list_properties(item, components)
        for name, item in schema.get("properties", {}).items()
    }
    for key in ("allOf", "anyOf", "oneOf"):
        for alternative in schema.get(key, []):
            properties |= list_properties(alternative, components)
    return properties | (list_properties(schema["items"], components) if "items" in schema else {})


def test_openapi_operations_match_recording(admin_client):
    schema = admin_client.get("/api/schema/").json()

    def describe_content(message):
        return {
            media_type: list_properties(content.get("schema", {}), schema["components"]["schemas"])
            for media_type, content in message.get("content", {}).items()
        }

    operations = {
        f"{method} {path}": {
            "parameters": {item["name"]: item["in"] for item in operation.get("parameters", [])},
            "request": describe_content(operation.get("requestBody", {})),
            "responses": {
                status: describe_content(response)
                for status, response in operation["responses"].items()
            },
        }
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    }
    assert_matches_recording("openapi", operations)
