from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from analysis.core.method import TASKS, find_method, get_method_names
from analysis.reference import MethodData, format_reference, serialize_method
from corpus.management.base import WordprintCommand


class Command(WordprintCommand):
    help = "Describe the methods and their settings."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("task", nargs="?", choices=TASKS)
        parser.add_argument("method", nargs="?")

    def build_output(self, **options: Any) -> list[MethodData]:
        return [
            serialize_method(find_method(task, name))
            for task in ([options["task"]] if options["task"] else TASKS)
            for name in ([options["method"]] if options["method"] else get_method_names(task))
        ]

    def format_output(self, output: list[MethodData]) -> Iterator[str]:
        yield "# Method reference\n\nThe output of `wordprint methods`.\n"
        yield from format_reference(
            [find_method(method["task"], method["name"]) for method in output]
        )
