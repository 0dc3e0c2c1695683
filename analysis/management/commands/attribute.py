from pathlib import Path

from analysis.management.base import PanCommand, store_problems
lazy from corpus.text.ingest.pan import read_attribution_problems


class Command(PanCommand):
    help = "Who wrote the disputed and anonymous works?"
    task = "attribute"

    def store_pan_directory(self, directory: Path) -> int:
        return store_problems(directory, read_attribution_problems(directory))
