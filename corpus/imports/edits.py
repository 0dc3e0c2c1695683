"""A user's changes to the metadata of new works, made in the preview of an import.

They are stored in the work but not in `Work.imported`, so importing the files again keeps them.
"""

from collections.abc import Mapping
from typing import Any

from corpus.models import Work
from corpus.text.dates import format_date, parse_date
from corpus.text.errors import InputError, format_list
from corpus.text.metadata import collapse_whitespace, parse_authorship

type Edits = Mapping[str, Mapping[str, Any]]  # by path, replacements for `ImportRecord.metadata`


def format_cells(metadata: Mapping[str, Any]) -> dict[str, str]:
    """Return the editable values of a record's `metadata` as text."""
    names = dict.fromkeys(name for name, status, _ in metadata["claims"] if status != "rejected")
    return {
        "title": metadata["title"],
        "author": "; ".join(names),
        "status": metadata["status"],
        "date": metadata["composed"],
    }


def parse_cells(metadata: Mapping[str, Any], cells: Mapping[str, str]) -> dict[str, Any]:
    """Return the metadata that `cells` changes. Its keys are those of `format_cells`."""
    previous = {name: collapse_whitespace(value) for name, value in format_cells(metadata).items()}
    cells = previous | {name: collapse_whitespace(value) for name, value in cells.items()}
    changed_names, changes = {name for name in cells if cells[name] != previous[name]}, {}
    if "title" in changed_names:
        if not cells["title"]:
            raise InputError("The title is empty. Give one.", code="invalid_value")
        changes["title"] = cells["title"]
    if "date" in changed_names:
        changes["composed"] = format_date(parse_date(cells["date"]))
    if changed_names & {"author", "status"}:
        return changes | _parse_claims(metadata["claims"], cells["author"], cells["status"])
    return changes


def _parse_claims(previous_claims: list[Any], authors: str, status: str) -> dict[str, Any]:
    if status not in Work.Status.values:
        raise InputError(
            f"“{status}” is not a valid status. Choose from {format_list(Work.Status.values)}.",
            code="invalid_value",
        )
    claims, status = parse_authorship(authors.split(";"), status)
    sources = {name: source for name, kind, source in previous_claims if kind != "rejected"}
    return {
        "status": "anonymous" if status == "known" and not claims else status,
        "claims": [[claim.author, claim.status, sources.get(claim.author, "")] for claim in claims]
        + [claim for claim in previous_claims if claim[1] == "rejected"],
    }
