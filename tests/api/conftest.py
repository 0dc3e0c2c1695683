import pytest

from tests.api.clients import create_api_client, create_user


@pytest.fixture
def curator(db):
    return create_user("carol", "curator")


@pytest.fixture
def api(curator):
    """A client with the curator's token."""
    return create_api_client(curator)


@pytest.fixture
def small(small, curator):
    """The synthetic corpus, owned by the curator."""
    small.owner = curator
    small.save()
    return small
