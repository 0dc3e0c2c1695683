"""The `download` command, which fetches in advance what is otherwise fetched on first use."""

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from corpus.management.base import WordprintCommand
from corpus.text.datasets import CMUDICT, PKUSEG, PYMORPHY, SIMPLEMMA, WORDFREQ, WORDNET
from corpus.text.home import get_models_directory
from corpus.text.metadata import parse_language_code
from corpus.text.spacy_models import ensure_model


class Command(WordprintCommand):
    help = "Download all dictionaries, and the spaCy models of some languages, for offline use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "languages", nargs="*", default=["en"], metavar="LANGUAGE", help="default: en"
        )

    def build_output(self, **options: Any) -> dict[str, Any]:
        languages = [parse_language_code(name) for name in options["languages"]]
        directory = get_models_directory()
        for dataset in (WORDNET, CMUDICT):
            dataset.ensure_directory()
        for library in (WORDFREQ, SIMPLEMMA, PKUSEG, PYMORPHY):
            library.install(directory)
        # simplemma has the lemmas of Latin and Ancient Greek, for which spaCy has no model.
        models = [ensure_model(code) for code in languages if code not in ("la", "grc")]
        return {
            "directory": str(directory.resolve()),
            "models": {model.name: str(model.directory.resolve()) for model in models},
        }

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        for name, directory in output["models"].items():
            yield f"The model {name} is in {directory}."
        yield f"Copy {output['directory']} to a machine that has no network."
