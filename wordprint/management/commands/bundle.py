from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from analysis.access import get_run_by_id
from analysis.bundles import export_bundle, import_bundle
from analysis.models import Experiment, Run
from corpus.management.base import WordprintCommand
from corpus.text.errors import InputError, format_list


class Command(WordprintCommand):
    help = "Write an experiment with its texts and runs to FILE, or read one from it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["write", "read"])
        parser.add_argument("file", type=Path, metavar="FILE")
        source_group = parser.add_mutually_exclusive_group()
        source_group.add_argument(
            "--experiment", type=int, metavar="ID", help="the experiment to write"
        )
        source_group.add_argument(
            "--run", type=int, metavar="RUN", help="write this run's experiment"
        )

    def build_output(self, **options: Any) -> dict[str, Any]:
        if options["action"] == "read":
            experiment = import_bundle(options["file"])
        else:
            experiment = _get_experiment(options["experiment"], options["run"])
            export_bundle(experiment, options["file"])
        runs = Run.objects.filter(version__experiment=experiment, status=Run.Status.FINISHED)
        return {
            "action": options["action"],
            "file": str(options["file"]),
            "experiment": experiment.pk,
            "name": experiment.name,
            "runs": list(runs.order_by("pk").values_list("pk", flat=True)),
        }

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        verb = "Read from" if output["action"] == "read" else "Written, with its full texts, to"
        yield "{verb} {file}: experiment {experiment}, {name}".format(verb=verb, **output)
        yield f"Its runs: {format_list(output['runs']) or 'none'}."
        if output["action"] == "read" and output["runs"]:
            yield f"`wordprint rerun {output['runs'][-1]}` confirms the last."


def _get_experiment(experiment_id: int | None, run_id: int | None) -> Experiment:
    if run_id is not None:
        return get_run_by_id(run_id).version.experiment
    if experiment := Experiment.objects.filter(pk=experiment_id).first():
        return experiment
    remedy = "Pass --experiment ID, or --run with one of its runs."
    if experiment_id is None:
        raise InputError(f"No experiment is selected. {remedy}", code="missing_option")
    raise InputError(f"There is no experiment {experiment_id}. {remedy}", code="unknown_experiment")
