from analysis.management.base import ExperimentCommand


class Command(ExperimentCommand):
    help = "When were the undated works written?"
    task = "date"
