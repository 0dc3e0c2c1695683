"""Read the problems of the PAN shared tasks.

Attribution, 2018 and 2019: one directory per problem, with problem-info.json, a directory per
candidate, one of unknown texts and an optional ground-truth.json.

Verification, 2013 to 2015: one directory per problem, with known01.txt and so on and unknown.txt,
and an optional truth.txt and contents.json. From 2020: pairs.jsonl and an optional truth.jsonl.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus.text.errors import InputError, format_list, prefix_errors
from corpus.text.grouping import group_by
from corpus.text.ingest.files import InputFile, check_size, list_files
from corpus.text.metadata import DecodedText, Description, parse_language_code
from corpus.text.readers.base import clean_text, decode_bytes

UNKNOWN_AUTHOR = "<UNK>"


def read_attribution_problems(directory: Path) -> list[DecodedText]:
    """Return every text, with `problem`, `role` and either `candidate` or `truth` in `extra`."""
    files = list_files([directory])
    files_by_directory = group_by(files, lambda file: file.directory)
    texts = [
        text
        for file in files
        if file.name.lower() == "problem-info.json"
        for text in _read_attribution_problem(file, files_by_directory, directory.resolve().name)
    ]
    if not texts:
        raise InputError(
            f"{directory} holds no PAN attribution problems. Each needs a directory with "
            "problem-info.json, a directory for each candidate and one of unknown texts.",
            code="no_input_files",
        )
    return texts


def _read_attribution_problem(
    info_file: InputFile, files: dict[str, list[InputFile]], root_name: str
) -> Iterator[DecodedText]:
    info, truth = _parse_json_object(_read_file(info_file)[1], info_file.path), {}
    problem = info_file.directory.rpartition("/")[2] or root_name
    try:
        candidates = [str(item["author-name"]) for item in info["candidate-authors"]]
        for file in files[info_file.directory]:
            if file.name.lower() == "ground-truth.json":
                items = _parse_json_object(_read_file(file)[1], file.path)["ground_truth"]
                truth = {item["unknown-text"]: str(item["true-author"]) for item in items}
    except (KeyError, TypeError) as error:
        raise InputError(
            f"The JSON files of {problem} do not follow PAN's format: {error!r}. Correct them.",
            code="invalid_file",
        ) from None
    for name in [*candidates, str(info.get("unknown-folder", "unknown"))]:
        path = f"{info_file.directory}/{name}".lstrip("/")
        if not (text_files := [file for file in files.get(path, []) if file.suffix == ".txt"]):
            raise InputError(f"{path} has no .txt file. Add the texts.", code="incomplete_problem")
        for file in text_files:
            extra = {"problem": problem, "role": "known" if name in candidates else "unknown"}
            if name in candidates:
                extra["candidate"] = name
            elif file.name in truth:
                extra["truth"] = truth[file.name]
            yield _decode_file(file, Description(f"{problem} {name} {file.stem}", extra=extra))


def _decode_file(file: InputFile, description: Description) -> DecodedText:
    data, text, encoding = _read_file(file)
    reader = {"format": "text", "encoding": encoding}
    return DecodedText(file.path, data, clean_text(text), description, reader)


def read_problems(directory: Path) -> list[DecodedText]:
    """Return every text, with `problem`, `role` and, if the truth is known, `same` in `extra`.

    `directory` may contain several collections, one per subdirectory.
    """
    collections: defaultdict[str, list[InputFile]] = defaultdict(list)
    for file in list_files([directory]):
        collections[
            file.directory.rpartition("/")[0] if _get_role(file) else file.directory
        ].append(file)
    texts = [text for files in collections.values() for text in _read_collection(files)]
    if not texts:
        raise InputError(
            f"{directory} holds no PAN problems. It needs pairs.jsonl, or a directory for "
            "each problem with known01.txt and unknown.txt.",
            code="no_input_files",
        )
    extras = [text.description.extra for text in texts]
    unknown_counts = Counter(extra["problem"] for extra in extras if extra["role"] == "unknown")
    known_problems = {extra["problem"] for extra in extras if extra["role"] == "known"}
    if duplicates := [name for name, count in unknown_counts.items() if count > 1]:
        raise InputError(
            f"Problem {format_list(duplicates)} occurs twice. Give each a unique name.",
            code="duplicate_name",
        )
    if incomplete := sorted(known_problems ^ set(unknown_counts)):
        raise InputError(
            f"Problem {format_list(incomplete)} lacks its known or its unknown text. Add the "
            "missing file, or remove the problem.",
            code="incomplete_problem",
        )
    return texts


def _get_role(file: InputFile) -> str:
    roles = (role for role in ("known", "unknown") if file.name.lower().startswith(role))
    return next(roles, "") if file.suffix == ".txt" and file.directory else ""


def _read_collection(files: list[InputFile]) -> Iterator[DecodedText]:
    truth: dict[str, bool] = {}
    contents: dict[str, Any] = {}
    for file in files:
        if "truth" in file.stem.lower() and file.suffix in (".txt", ".jsonl"):
            truth |= _read_truth(file)
        elif file.name.lower() == "contents.json":
            contents = _parse_json_object(_read_file(file)[1], file.path)
    language = parse_language_code(str(contents.get("language", "")))
    genre = str(contents.get("genre", ""))

    def describe_text(problem: str, role: str, name: str) -> Description:
        extra = {"problem": problem, "role": role}
        if problem in truth:
            extra["same"] = str(truth[problem]).lower()
        return Description(f"{problem} {name}", genre=genre, language=language, extra=extra)

    for file in files:
        if role := _get_role(file):
            problem = file.directory.rpartition("/")[2]
            yield _decode_file(file, describe_text(problem, role, file.stem))
        elif _is_pairs_file(file):
            for problem, role, text in _read_pairs(file):
                path, description = f"{problem}/{role}.txt", describe_text(problem, role, role)
                reader = {"format": "pan", "encoding": "utf-8"}
                yield DecodedText(path, text.encode(), clean_text(text), description, reader)


def _is_pairs_file(file: InputFile) -> bool:
    return file.suffix == ".jsonl" and not any(
        word in file.stem.lower() for word in ("truth", "answers")
    )


def _read_pairs(file: InputFile) -> Iterator[tuple[str, str, str]]:
    for location, line in _iter_lines(file):
        record = _parse_json_object(line, location)
        pair = record.get("pair")
        if "id" not in record or not isinstance(pair, list) or [*map(type, pair)] != [str, str]:
            raise InputError(
                f'{location} needs an "id" and a "pair" of two texts. Correct the line.',
                code="invalid_file",
            )
        for role, text in zip(("known", "unknown"), pair, strict=True):
            # JSON can encode a lone surrogate, which UTF-8 cannot.
            yield str(record["id"]), role, text.encode(errors="replace").decode()


def _read_truth(file: InputFile) -> dict[str, bool]:
    truth: dict[str, bool] = {}
    for location, line in _iter_lines(file):
        if file.suffix == ".jsonl":
            record = _parse_json_object(line, location)
            name, same = record.get("id"), record.get("same")
            expected_format = '{"id": ..., "same": true or false}'
        else:
            *names, letter = line.split()
            name, same = " ".join(names) or None, {"Y": True, "N": False}.get(letter.upper())
            expected_format = "the problem's name, then Y or N"
        if name is None or not isinstance(same, bool):
            raise InputError(
                f"{location} gives no truth. Write {expected_format}.", code="invalid_file"
            )
        if truth.setdefault(str(name), same) != same:
            raise InputError(
                f"{location} contradicts an earlier line about {name}. Remove one.",
                code="conflicting_input",
            )
    return truth


def _iter_lines(file: InputFile) -> Iterator[tuple[str, str]]:
    """Yield (location, line). `splitlines` would also split at separators inside JSON strings."""
    text = _read_file(file)[1].replace("\r\n", "\n").replace("\r", "\n")
    for line_number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            yield f"{file.path} line {line_number}", line


def _parse_json_object(text: str, location: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{location} is not valid JSON ({error.msg}). Correct it.", code="invalid_file"
        ) from None
    if not isinstance(value, dict):
        raise InputError(f"{location} is not a JSON object. Correct it.", code="invalid_file")
    return value


def _read_file(file: InputFile) -> tuple[bytes, str, str]:
    check_size(file.path, file.size)
    with prefix_errors(file.path):
        data = file.load()
        text, encoding = decode_bytes(data)
    return data, text.removeprefix("\ufeff"), encoding
