"""Read a Word document, with tracked changes accepted.

Document properties are ignored: their author is the account that saved the file.
"""

import email
import email.policy
import posixpath
import re
from collections import Counter
from zipfile import ZipFile

from corpus.text.errors import InputError
from corpus.text.metadata import ImportOptions
from corpus.text.readers import html, markup, rtf
from corpus.text.readers.base import (
    MAX_FILE_BYTES,
    ReaderResult,
    build_settings,
    decode_bytes,
    describe_removals,
    open_archive,
    read_archive_member,
)
from corpus.text.readers.markup import Element, Role, get_attribute, get_local_name, parse_xml

_ROLES = {
    "t": markup.INLINE,
    "p": Role(markup.BLOCK.separator, has_direct_text=False),
    **dict.fromkeys(("br", "cr"), markup.LINE),
    **dict.fromkeys(("tab", "ptab"), markup.SPACE),
    **dict.fromkeys(("del", "moveFrom"), markup.create_removal_role("tracked deletion", "")),
    **dict.fromkeys(("pPr", "rPr", "Fallback", "rt"), markup.HIDDEN),
    "altChunk": markup.PREFORMATTED,
    "commentReference": markup.create_removal_role("comment", ""),
}
_GENERATED_FIELD = re.compile(r"\s*(TOC|INDEX)\b", re.IGNORECASE)
_CONTENTS_LIST = markup.create_removal_role("contents list")


def read_document(data: bytes, options: ImportOptions) -> ReaderResult:
    removals: Counter[str] = Counter()
    text = _extract_text(open_archive(data), options, removals)
    return ReaderResult(text, build_settings("DOCX", options), cuts=describe_removals(removals))


def _extract_text(
    archive: ZipFile, options: ImportOptions, removals: Counter[str], is_embedded: bool = False
) -> str:
    relations = parse_xml(read_archive_member(archive, "_rels/.rels"))
    main_parts = [link for link in relations if link.get("Type", "").endswith("/officeDocument")]
    path = main_parts[0].get("Target", "").lstrip("/") if main_parts else "document"
    document = parse_xml(read_archive_member(archive, path))
    for hyphen in document.iter("{*}noBreakHyphen"):
        hyphen.tag, hyphen.text = "t", "-"
    _remove_generated_fields(document, removals)
    _merge_drop_caps(document)
    if chunks := document.findall(".//{*}altChunk"):
        if is_embedded:
            raise _create_chunk_error("an embedded document embeds another")
        _expand_chunks(chunks, archive, path, options, removals)
    parts = [document]
    if "notes" in options.keep:
        notes = ("word/footnotes.xml", "word/endnotes.xml")
        parts += [
            parse_xml(read_archive_member(archive, name))
            for name in notes
            if name in archive.namelist()
        ]
    else:
        removals["note"] = len(list(document.iter("{*}footnoteReference", "{*}endnoteReference")))
    return "\n\n".join(markup.flatten_tree(part, _get_role, removals) for part in parts).strip()


def _remove_generated_fields(document: Element, removals: Counter[str]) -> None:
    """Clear the result of each TOC or INDEX field. Fields nest, and may span paragraphs."""
    texts: list[Element] = []
    open_fields: list[tuple[int, list[str]]] = []  # the start index in `texts`, and the instruction
    for element in document.iter("{*}fldChar", "{*}instrText", "{*}t"):
        name, kind = get_local_name(element), get_attribute(element, "fldCharType")
        if name == "t":
            texts.append(element)
        elif kind == "begin":
            open_fields.append((len(texts), []))
        elif name == "instrText" and open_fields:
            open_fields[-1][1].append(element.text or "")
        elif kind == "end" and open_fields:
            start, instruction = open_fields.pop()
            if _GENERATED_FIELD.match("".join(instruction)):
                while len(texts) > start:
                    texts.pop().text = None
                removals[_CONTENTS_LIST.removal_name] += not any(
                    map(_is_contents_control, element.iterancestors("{*}sdt"))
                )


def _is_contents_control(control: Element) -> bool:
    galleries = control.iterfind("{*}sdtPr//{*}docPartGallery")
    return any(get_attribute(gallery, "val") == "Table of Contents" for gallery in galleries)


def _merge_drop_caps(document: Element) -> None:
    """Move the runs of each drop cap's paragraph to the start of the next paragraph."""
    for frame in document.findall(".//{*}p/{*}pPr/{*}framePr"):
        paragraph = frame.getparent().getparent()
        following = next(paragraph.itersiblings("{*}p"), None)
        if following is not None and get_attribute(frame, "dropCap") in ("drop", "margin"):
            following[:0] = [child for child in paragraph if get_local_name(child) != "pPr"]


def _create_chunk_error(cause: str) -> InputError:
    return InputError(
        f"an altChunk cannot be read: {cause}. Open the file in Word and save it again.",
        code="invalid_file",
    )


def _expand_chunks(
    chunks: list[Element],
    archive: ZipFile,
    path: str,
    options: ImportOptions,
    removals: Counter[str],
) -> None:
    """Set the text of each <altChunk> to that of the part which it embeds."""
    directory, name = posixpath.split(path)
    relations = read_archive_member(archive, posixpath.join(directory, f"_rels/{name}.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in parse_xml(relations)}
    total_bytes = 0
    for chunk in chunks:
        target = posixpath.join(directory, targets.get(get_attribute(chunk, "id"), ""))
        data = read_archive_member(archive, posixpath.normpath(target).lstrip("/"))
        package = open_archive(data) if data.startswith(b"PK\3\4") else None
        total_bytes += sum(item.file_size for item in package.infolist()) if package else len(data)
        if total_bytes > MAX_FILE_BYTES:
            raise _create_chunk_error(f"the parts exceed {MAX_FILE_BYTES // 10**6} MB")
        if package:
            text = _extract_text(package, options, removals, is_embedded=True)
        else:
            text = _read_chunk(target, data, options, removals)
        chunk.text = re.sub("[\0-\x08\x0b-\x1f\ufffe\uffff]", " ", text)  # invalid in XML


def _read_chunk(name: str, data: bytes, options: ImportOptions, removals: Counter[str]) -> str:
    suffix = posixpath.splitext(name)[1].lower()
    if data.startswith(b"{\\rtf"):
        return rtf.read_document(data, options).text
    if suffix == ".txt":
        return decode_bytes(data)[0]
    if suffix in (".mht", ".mhtml"):
        body = email.message_from_bytes(data, policy=email.policy.default).get_body(("html",))
        if body and isinstance(payload := body.get_payload(decode=True), bytes):
            data, suffix = payload, ".html"
    if suffix in (".htm", ".html", ".xhtml"):
        return html.extract_text(html.parse_page(data)[0], options, removals)
    raise _create_chunk_error(f"{name} is not HTML, RTF, plain text or a Word document")


def _get_role(element: Element) -> Role:
    name = get_local_name(element)
    if (name == "sdt" and _is_contents_control(element)) or (
        name == "fldSimple" and _GENERATED_FIELD.match(get_attribute(element, "instr"))
    ):
        return _CONTENTS_LIST
    hidden = element.find("{*}rPr/{*}vanish") if name == "r" else None
    if hidden is not None and get_attribute(hidden, "val") not in ("0", "false"):
        return markup.create_removal_role("hidden passage", "")
    return _ROLES.get(name, markup.WRAPPER)
