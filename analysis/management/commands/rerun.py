from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from analysis.access import get_run_by_id
from analysis.comparison import compare_runs
from analysis.experiments import ExperimentSpec, create_experiment_version
from analysis.management.base import RunCommand, run_with_progress_bar
from analysis.management.commands.compare import format_comparison
from analysis.models import Run


class Command(RunCommand):
    help = "Repeat a run on its snapshots, and report whether the result is identical."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", type=int, metavar="RUN")
        parser.add_argument(
            "--today", action="store_true", help="use the current corpus, as a new version"
        )

    def build_output(self, **options: Any) -> dict[str, Any]:
        original = get_run_by_id(options["run"])
        version, repeats = original.version, None if options["today"] else original
        if options["today"]:
            version = create_experiment_version(
                ExperimentSpec.from_version(version), experiment=version.experiment
            )
        rerun = run_with_progress_bar(version, repeats)
        output = self.build_run_output(rerun, options)
        if not original.status == rerun.status == Run.Status.FINISHED:
            return output | {"identical": None, "comparison": None}
        comparison = compare_runs(original, rerun)
        return output | {"identical": comparison["identical"], "comparison": comparison}

    def format_output(self, output: Any) -> Iterator[str]:
        if output["comparison"]:
            return format_comparison(output["comparison"])
        return super().format_output(output)
