"""Read OpenDocument text, with tracked changes accepted. As in DOCX, properties are ignored."""

from collections import Counter

from corpus.text.errors import InputError
from corpus.text.metadata import ImportOptions
from corpus.text.readers import markup
from corpus.text.readers.base import (
    ReaderResult,
    build_settings,
    describe_removals,
    open_archive,
    read_archive_member,
)
from corpus.text.readers.markup import create_removal_role, get_local_name, parse_xml

_ROLES = {
    **dict.fromkeys(("p", "h"), markup.BLOCK),
    **dict.fromkeys(("s", "tab"), markup.SPACE),
    **dict.fromkeys(("note-citation", "change-info", "title", "desc"), markup.HIDDEN),
    **dict.fromkeys(("binary-data", "ruby-text", "number"), markup.HIDDEN),
    "line-break": markup.LINE,
    "deletion": create_removal_role("tracked deletion", ""),
    "annotation": create_removal_role("comment", ""),
    **dict.fromkeys(
        ("table-of-content", "alphabetical-index", "illustration-index", "table-index"),
        create_removal_role("contents list"),
    ),
}


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    archive = open_archive(data)
    manifest = "META-INF/manifest.xml"
    if manifest in archive.namelist() and b"encryption-data" in read_archive_member(
        archive, manifest
    ):
        raise InputError(
            "the file is password-protected. Save it without a password.", code="encrypted_file"
        )
    content = parse_xml(read_archive_member(archive, "content.xml"))
    roles = (
        _ROLES if "notes" in options.keep else _ROLES | {"note": create_removal_role("note", "")}
    )
    removals: Counter[str] = Counter()
    text = "\n\n".join(
        markup.flatten_tree(
            body, lambda element: roles.get(get_local_name(element), markup.INLINE), removals
        )
        for body in content.iterfind("{*}body")
    )
    return ReaderResult(text, build_settings("ODT", options), cuts=describe_removals(removals))
