from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from corpus.management.base import WordprintCommand, open_progress_bar
from corpus.text.errors import InputError, format_count
from wordprint.integrity import check_data


class Command(WordprintCommand):
    help = "Verify every digest, and that every stored text and result can be read."

    def build_output(self, **options: Any) -> dict[str, Any]:
        with open_progress_bar() as progress:
            report = check_data(progress)
        return {"ok": not report.faults} | asdict(report)

    def format_output(self, output: dict[str, Any]) -> Iterator[str]:
        counts = (format_count(count, kind) for kind, count in output["checked"].items())
        yield f"Checked {', '.join(counts)}."
        yield from output["faults"] or ["No errors found."]

    def get_failure(self, output: dict[str, Any]) -> InputError | None:
        error_count = format_count(len(output["faults"]), "error")
        message = f"Found {error_count}. Restore a backup from before the corruption."
        return None if output["ok"] else InputError(message, code="corrupt_data")
