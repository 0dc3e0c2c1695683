from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.access import get_corpus_by_name
from corpus.catalogue.authors import merge_authors
from corpus.lookups import find_instance, find_instances
from corpus.management.base import WordprintCommand
from corpus.models import Author, Corpus
from corpus.text.errors import InputError, format_count, format_list


class Command(WordprintCommand):
    help = "Merge duplicate authors. Their names become aliases, which imports recognise."
    model: Any = Author
    merge: Any = staticmethod(merge_authors)

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("duplicates", nargs="+", metavar="NAME")
        parser.add_argument("--into", required=True, metavar="NAME", help="the one to keep")
        parser.add_argument(
            "--corpus", metavar="NAME", help="that uses them, if names are ambiguous"
        )

    def build_output(self, **options: Any) -> dict[str, Any]:
        target, *duplicates = _find_by_names(
            self.model, [options["into"], *options["duplicates"]], options["corpus"]
        )
        return {self.model._meta.model_name: target.name, "works": self.merge(target, duplicates)}

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        name = output[self.model._meta.model_name]
        yield f"Merged into {name}, with {format_count(output['works'], 'work')}."


def _find_by_names(model: Any, names: list[str], corpus_name: str | None) -> list[Any]:
    """Return the authors or genres with `names`, from the only scope that has them all."""
    instances = model.objects.all()
    if corpus_name:
        instances = instances.filter(scope=get_corpus_by_name(corpus_name).scope)
    scope_ids = set.intersection(
        *({item.scope_id for item in find_instances(instances, name)} for name in names)
    )
    if len(scope_ids) > 1:
        raise InputError(
            f"Several corpora have separate records named {format_list(names)}. Add --corpus "
            f"NAME, with one of {format_list(Corpus.objects.filter(scope__in=scope_ids))}.",
            code="ambiguous_name",
        )
    if scope_ids:
        instances = instances.filter(scope__in=scope_ids)
    return [find_instance(instances, name) for name in names]
