from django.db import connection
from django.test.utils import CaptureQueriesContext

from api.urls import VIEWSETS
from tests.api.clients import create_api_client, create_user
from tests.api.dataset import build_dataset


def test_query_count_is_independent_of_page_size(db):
    dataset, api = build_dataset(), create_api_client(create_user("root", is_superuser=True))

    def count_queries(url, limit):
        with CaptureQueriesContext(connection) as captured:
            assert api.get_content(f"{url}/", limit=limit)["results"]
        return len(captured)

    urls = [*VIEWSETS.keys() - {"imports", "methods"}, "works/frequencies"]
    urls.append(f"experiments/{dataset.ids['experiment']}/versions")
    assert {url: count_queries(url, 100) for url in urls} == {
        url: count_queries(url, 1) for url in urls
    }
