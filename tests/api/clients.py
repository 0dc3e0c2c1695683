"""An API client that validates every response against the OpenAPI schema."""

from functools import cache

from django.core.files.uploadedfile import SimpleUploadedFile
from jsonschema import Draft202012Validator
from rest_framework.test import APIClient

from accounts.models import Token, User
from api.schema import generate_schema


@cache
def get_operations():
    """Return the schema's operations by operationId."""
    paths = generate_schema()["paths"].values()
    return {operation["operationId"]: operation for path in paths for operation in path.values()}


def validate_response(response, view):
    if response.status_code < 300:
        operation = get_operations()[f"{view.basename}_{view.action}"]
        content = operation["responses"][str(response.status_code)]["content"]
        schema = content["application/json"]["schema"]
    else:
        schema = {"$ref": "#/components/schemas/Error"}
    components = {"components": generate_schema()["components"]}
    Draft202012Validator(schema | components).validate(response.json())


class Client(APIClient):
    def request(self, **options):
        response = super().request(**options)
        view = getattr(response, "renderer_context", {}).get("view")
        if getattr(view, "action", None) and response.content:
            validate_response(response, view)
        return response

    def __init__(self):
        super().__init__()
        self.default_format = "json"

    def get_content(self, path, **query):
        response = self.get(f"/api/{path}", query)
        assert response.status_code == 200, response.content
        return b"".join(response.streaming_content) if response.streaming else response.json()

    def send_json(self, path, http_method="post", **body):
        response = getattr(self, http_method)(f"/api/{path}", body)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def edit_resource(self, path, **changes):
        return self.send_json(path, "patch", revision=self.get_content(path)["revision"], **changes)

    def upload(self, texts, path="imports/", **options):
        files = [SimpleUploadedFile(name, text.encode()) for name, text in texts.items()]
        return self.post(f"/api/{path}", {"files": files, **options}, format="multipart")


def create_user(name, role="reader", **fields):
    return User.objects.create_user(name, role=role, **fields)


def create_api_client(user):
    client = Client()
    client.credentials(HTTP_AUTHORIZATION=f"Token {Token(user=user, name='tests').issue_key()}")
    return client


def get_error_detail(response, status=400):
    assert response.status_code == status, response.content
    return response.json()["detail"]


def assert_error(response, code, *values, status=400):
    """Assert the status and the code of an error, and that its detail contains `values`."""
    detail = get_error_detail(response, status)
    assert response.json()["code"] == code, response.content
    assert [value for value in values if value not in detail] == [], detail
