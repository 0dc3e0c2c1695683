from analysis.management.base import ExperimentCommand


class Command(ExperimentCommand):
    help = "Map a corpus."
    task = "explore"
