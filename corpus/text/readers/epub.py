"""Read the pages of an EPUB's spine, in reading order."""

import posixpath
from collections import Counter
from urllib.parse import unquote
from zipfile import ZipFile

from corpus.text.errors import InputError
from corpus.text.metadata import Description, ImportOptions, clean_header_name, describe_from_header
from corpus.text.readers import html
from corpus.text.readers.base import (
    ReaderResult,
    build_settings,
    describe_removals,
    open_archive,
    read_archive_member,
)
from corpus.text.readers.markup import Element, get_attribute, parse_xml


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    archive = open_archive(data)
    rootfile = parse_xml(read_archive_member(archive, "META-INF/container.xml")).find(
        ".//{*}rootfile"
    )
    package_path = "" if rootfile is None else rootfile.get("full-path", "")
    package = parse_xml(read_archive_member(archive, package_path))
    items = {item.get("id"): item for item in package.iter("{*}item")}
    encrypted_paths = _list_encrypted_paths(archive)
    removals: Counter[str] = Counter()
    pages = {}
    for entry in package.iter("{*}itemref"):
        item = items.get(entry.get("idref"))
        if item is None:
            raise InputError(
                f"the spine item {entry.get('idref')} is missing. Get another copy.",
                code="invalid_file",
            )
        path = posixpath.join(posixpath.dirname(package_path), unquote(item.get("href", "")))
        path = posixpath.normpath(path)
        if path in encrypted_paths:
            raise InputError(
                "the file is copy-protected (DRM). Use an unprotected edition.",
                code="encrypted_file",
            )
        is_auxiliary = entry.get("linear") == "no" and "notes" not in options.keep
        if is_auxiliary or "nav" in item.get("properties", "").split():
            removals["cover or side page"] += 1
        elif "html" in item.get("media-type", "html") and path not in pages:
            pages[path] = html.extract_text(
                html.parse_page(read_archive_member(archive, path))[0], options, removals
            )
    text = "\n\n".join(filter(None, pages.values()))
    return ReaderResult(
        text, build_settings("EPUB", options), _parse_header(package), describe_removals(removals)
    )


def _list_encrypted_paths(archive: ZipFile) -> set[str]:
    if "META-INF/encryption.xml" not in archive.namelist():
        return set()
    references = parse_xml(read_archive_member(archive, "META-INF/encryption.xml")).iter(
        "{*}CipherReference"
    )
    return {unquote(reference.get("URI", "")) for reference in references}


def _parse_header(package: Element) -> Description:
    """Return the metadata of `package`, except its date, which is the e-book's."""
    roles = {
        meta.get("refines"): meta.text
        for meta in reversed(package.findall(".//{*}meta[@property='role']"))
    }
    authors = [
        clean_header_name(creator.text or "")
        for creator in package.iter("{*}creator")
        if (get_attribute(creator, "role") or roles.get(f"#{creator.get('id')}", "aut")) == "aut"
    ]
    title, language = (package.findtext(f".//{{*}}{name}") or "" for name in ("title", "language"))
    return describe_from_header(title, authors, language=language)
