"""The location and input files of the stored-format fixtures of each release."""

from tests.support import DATA_DIRECTORY

RELEASES_DIRECTORY = DATA_DIRECTORY / "databases"


def write_table_and_conllu(directory):
    """Write a frequency table and an annotated CoNLL-U text, and return their paths."""
    (directory / "table_with_frequencies.txt").write_text(
        '"Ash_Rates" "Elm_Rates"\n"the" 6.5 4.25\n"rain" 0.5 1.5\n"fell" 0.25 0.75\n'
    )
    (directory / "Oak_Rain.conllu").write_text(
        "1\tThe\tthe\tDET\tDT\t_\t2\tdet\t_\t_\n"
        "2\train\train\tNOUN\tNN\tNumber=Sing\t3\tnsubj\t_\t_\n"
        "3\tfell\tfall\tVERB\tVBD\tTense=Past\t0\troot\t_\t_\n\n"
    )
    return directory / "table_with_frequencies.txt", directory / "Oak_Rain.conllu"
