"""The API's routes."""

from django.urls import path, re_path
from rest_framework.routers import SimpleRouter

from api import schema
from api.views import accounts, corpora, experiments, runs, works

VIEWSETS = {
    "corpora": corpora.CorpusViewSet,
    "imports": corpora.ImportViewSet,
    "works": works.WorkViewSet,
    "authors": corpora.AuthorViewSet,
    "genres": corpora.GenreViewSet,
    "methods": experiments.MethodViewSet,
    "experiments": experiments.ExperimentViewSet,
    "runs": runs.RunViewSet,
    "findings": runs.FindingViewSet,
    "presets": experiments.PresetViewSet,
    "users": accounts.UserViewSet,
    "groups": accounts.GroupViewSet,
    "tokens": accounts.TokenViewSet,
}
router = SimpleRouter()
for prefix, viewset in VIEWSETS.items():
    router.register(prefix, viewset, basename=prefix)

app_name = "api"
urlpatterns = [
    path("", schema.show_index, {"names": ["docs", "schema", *VIEWSETS]}, "index"),
    path("docs/", schema.show_docs, name="docs"),
    path("schema/", schema.show_schema, name="schema"),
    *router.urls,
    re_path("", schema.reject_unknown_path, name="not-found"),
]
