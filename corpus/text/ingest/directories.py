"""Take authors from directory names, where an import has a directory for each author."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from corpus.text.errors import format_list
from corpus.text.ingest.files import InputFile
from corpus.text.metadata import Description, describe_from_header, describe_from_name

# A word that marks a directory as a role, a genre, a format or a division, and not an author.
_CATEGORY = re.compile(
    r"\d|\b(?:corpus|corpora|data|known|train(?:ing)?|validation|misc|other|old|new|early|late"
    r"|prose|verse|poetry|drama|(?:non)?fiction|comed(?:y|ies)|traged(?:y|ies)|stories|speeches"
    r"|txt|xml|tei|pdf|html|docx|epub|english|french|german|latin|greek|(?:fe)?male|(?:wo)?men"
    r"|(?:text|file|document|work|author|candidate|sample|set|test|reference|draft|original"
    r"|translation|novel|poem|play|letter|essay|sermon|book|volume|part|chapter)s?)\b",
    re.IGNORECASE,
)
_TITLE_WORDS = re.compile(
    r"the|an?|on|of|to|in|my|les?|la|une?|der|die|das|el|il|de", re.IGNORECASE
)


def describe_from_directories(
    files: Sequence[InputFile], warnings: list[str]
) -> dict[str, Description]:
    """Return the metadata by path of those `files` that are in an author's directory."""
    root = posixpath.commonpath([file.directory for file in files] or [""])
    authors = {
        file.path: author
        for file in files
        if (author := _find_author(file.directory.removeprefix(root)))
    }
    files = [file for file in files if file.path in authors]
    if len(set(authors.values())) < 2 or _has_author_prefixes(files, authors):
        return {}
    warnings.append(
        f"These directory names count as authors: {format_list(sorted(set(authors.values())))}. "
        "If they are not, add a metadata table with the columns file and author."
    )
    descriptions = {}
    for file in files:
        # The placeholder takes the author's position, so that the whole stem is title and year.
        name = describe_from_name(f"Anon_{file.stem}")
        year = name.composed.wording if name.composed else ""
        descriptions[file.path] = describe_from_header(name.title, [authors[file.path]], year)
    return descriptions


def _find_author(directory: str) -> str:
    """Return the outermost component of `directory` that may be a person's name, or ""."""
    for name in directory.replace("_", " ").split("/"):
        if name[:1].isalpha() and not name.islower() and not _CATEGORY.search(name):
            return name
    return ""


def _has_author_prefixes(files: Sequence[InputFile], authors: dict[str, str]) -> bool:
    """Return whether most file names are `Author_Title`: a prefix recurs or names the directory."""
    prefixes = {}
    for file in files:
        name = describe_from_name(file.stem)
        prefix = name.claims[0].author.casefold() if name.claims else ""
        if prefix and not (_TITLE_WORDS.fullmatch(prefix) or _CATEGORY.search(prefix)):
            prefixes[file.path] = prefix
    counts = Counter(prefixes.values())
    match_count = sum(
        counts[prefix] > 1 or prefix in authors[path].casefold().split()
        for path, prefix in prefixes.items()
    )
    return 2 * match_count > len(files)
