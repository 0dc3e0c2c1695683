from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.db import transaction

from corpus.access import get_corpus_by_name
from corpus.annotations import (
    PARSE,
    SURPRISAL,
    AnnotationStatusData,
    annotate_corpus,
    request_annotation,
    serialize_annotation_status,
)
from corpus.jobs.queue import claim_job, execute_job
from corpus.management.base import WordprintCommand, add_corpus_option, open_progress_bar
from corpus.text.errors import InputError


class Command(WordprintCommand):
    help = "Parse the texts that have no annotation yet. If it is interrupted, run it again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_corpus_option(parser)
        parser.add_argument(
            "--surprisal", action="store_true", help="score with the language model instead"
        )

    def build_output(self, **options: Any) -> list[AnnotationStatusData]:
        corpora = [get_corpus_by_name(name) for name in options["corpus"]]
        kind = SURPRISAL if options["surprisal"] else PARSE
        for corpus in corpora:
            with transaction.atomic():
                job = request_annotation(corpus, kind=kind)
                while not claim_job(
                    job
                ):  # a worker claimed it first; both share the remaining texts
                    job = request_annotation(corpus, kind=kind)
            with open_progress_bar() as progress:
                execute_job(job, annotate_corpus, progress)
        return [serialize_annotation_status(corpus, kind) for corpus in corpora]

    def format_output(self, output: list[AnnotationStatusData]) -> Iterator[str]:
        for corpus in output:
            yield "{corpus}: {annotated:,} of {works:,} works are annotated.".format(**corpus)

    def get_failure(self, output: list[AnnotationStatusData]) -> InputError | None:
        message = "\n".join(corpus["error"] for corpus in output if corpus["error"])
        return InputError(message, code="annotation_failed") if message else None
