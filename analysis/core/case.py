"""The input texts of a run by role, and the filters that assign the roles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from corpus.text.document import Text
from corpus.text.errors import InputError, format_list
from corpus.text.words import normalise_text
lazy from corpus.text.dates import parse_date

ROLES = ("known", "questioned", "background", "calibration", "reference")
_FILTER_KEYS = ("file", "title", "author", "status", "genre", "language", "group", "date")
_STATUSES = ("known", "disputed", "joint", "anonymous")


@dataclass
class Case:
    known: list[Text] = field(default_factory=list)
    questioned: list[Text] = field(default_factory=list)
    background: list[Text] = field(default_factory=list)  # other authors, who are not candidates
    calibration: list[Text] = field(default_factory=list)
    reference: list[Text] = field(default_factory=list)  # general language, as a baseline
    authors: list[str] = field(default_factory=list)  # the subjects of a verification or dating

    def __post_init__(self) -> None:
        # Sort, so that no result depends on the import order.
        for role in ROLES:
            setattr(self, role, sorted(getattr(self, role), key=lambda text: text.name))

    @property
    def texts(self) -> list[Text]:
        """The known and the questioned texts, sorted by name."""
        return sorted(self.known + self.questioned, key=lambda text: text.name)

    @property
    def attributed(self) -> list[Text]:
        """The known texts that have an author. In exploration, `known` includes others too."""
        return [text for text in self.known if text.author]


def build_case(
    task: str,
    texts: Sequence[Text],
    where: Sequence[str] = (),
    questioned: Sequence[str] = (),
    candidates: Sequence[str] = (),
    authors: Sequence[str] = (),
    strict: bool = True,
) -> Case:
    """Split `texts` into known and questioned works. `where` and `questioned` are filters.

    An item of `questioned` without "=" is a file name. That work is questioned in addition to
    what the conditions select, even if `where` excludes it. `where` may select among its parts.
    """
    all_texts, texts = texts, filter_texts(texts, where, strict)
    authors = _resolve_author_names(texts, authors)
    if questioned:
        conditions = [item for item in questioned if "=" in item]
        files = [f"file={item}" for item in questioned if "=" not in item]
        matches = filter_texts(texts, conditions, strict, all_texts) if conditions else []
        named_texts = filter_texts(all_texts, files, strict) if files else []
        retained = set(named_texts) & set(texts)
        retained_files = {text.file for text in retained}
        matches += [t for t in named_texts if t in retained or t.file not in retained_files]
        questioned_texts = list(dict.fromkeys(matches))
    elif task == "date":
        questioned_texts = [t for t in texts if t.date is None and _matches_authors(t, authors)]
    elif task == "explore":
        questioned_texts = [t for t in texts if t.author is None]
    else:
        questioned_texts = [t for t in texts if t.status in ("disputed", "anonymous")]

    remaining = set(texts) - set(questioned_texts)
    known = [t for t in remaining if t.author or task == "explore"]
    if task == "date":
        known = [t for t in known if t.date and _matches_authors(t, authors)]
    if candidates:
        selected_authors = {*_resolve_author_names(known, candidates), *authors}
        known = [t for t in known if t.author in selected_authors]
    return Case(known, questioned_texts, authors=authors)


def filter_texts(
    texts: Sequence[Text],
    conditions: Sequence[str],
    strict: bool = True,
    all_texts: Sequence[Text] = (),
) -> list[Text]:
    """Return the `texts` that satisfy the KEY=VALUE and KEY!=VALUE `conditions`.

    Matching is case-insensitive and * is a wildcard. Several values for one key are alternatives.
    With `strict`, a condition that has no effect is an error. If `texts` is already filtered,
    `all_texts` is the unfiltered list.
    """
    if not conditions:
        return list(texts)
    keys = [
        *_FILTER_KEYS,
        *sorted({key.lower() for text in texts for key in text.extra} - {*_FILTER_KEYS}),
    ]
    values_by_test: dict[tuple[str, bool], list[str]] = {}
    parsed = []
    for condition in conditions:
        key, separator, value = normalise_text(condition).lower().partition("=")
        includes, key = not key.endswith("!"), key.removesuffix("!").strip()
        if not separator or key not in keys:
            raise InputError(
                f"Invalid filter condition {condition!r}. Write KEY=VALUE or KEY!=VALUE, "
                f"where KEY is one of {', '.join(keys)}.",
                code="invalid_filter",
            )
        values_by_test.setdefault((key, includes), []).append(value.strip())
        parsed.append((condition, key, includes, value.strip()))
    matches = [
        text
        for text in texts
        if all(
            any(_matches_value(text, key, value) for value in values) == includes
            for (key, includes), values in values_by_test.items()
        )
    ]
    if not matches:
        raise InputError(
            f"No work matches {' and '.join(conditions)}. "
            "Check the values against the list of works.",
            code="no_matching_works",
        )
    unmatched = []
    for condition, key, includes, value in parsed if strict else ():
        # A blank value or a valid status cannot be a typing error.
        if not value or (key == "status" and value in _STATUSES):
            continue
        scope = texts if includes else all_texts or texts
        if includes and key in ("file", "title"):  # a named work must pass the other conditions too
            scope = matches
        if not any(_matches_value(text, key, value) for text in scope):
            unmatched.append(condition)
    if unmatched:
        raise InputError(
            f"These conditions match none of the selected works: {format_list(unmatched)}. "
            "Check their spelling and the other conditions, or remove them.",
            code="unmatched_filter",
        )
    return matches


def get_values(text: Text, key: str) -> Iterable[str]:
    """Return the values of `text` for `key`, a catalogue field or a custom column."""
    if key == "author":
        return text.authors or ("",)
    if key in _FILTER_KEYS:
        return (getattr(text, key),)
    return [value for name, value in text.extra.items() if name.lower() == key] or ("",)


def _matches_value(text: Text, key: str, value: str) -> bool:
    if key == "date":
        return _is_dated_within(text, value)
    pattern = value.casefold().replace("[", "[[]").replace("?", "[?]")
    return any(fnmatchcase(actual.casefold(), pattern) for actual in get_values(text, key))


def _is_dated_within(text: Text, raw_date: str) -> bool:
    span = parse_date(raw_date)
    if span is None or text.date is None:
        return span is None and text.date is None
    earliest, latest = text.date
    return (span.earliest is None or (earliest is not None and earliest >= span.earliest)) and (
        span.latest is None or (latest is not None and latest <= span.latest)
    )


def _matches_authors(text: Text, authors: Sequence[str]) -> bool:
    return not authors or not text.authors or bool({*text.authors} & {*authors})


def _resolve_author_names(texts: Sequence[Text], names: Sequence[str]) -> list[str]:
    """Return the distinct `names` as `texts` spell them, matching case-insensitively."""
    spellings = {text.author.casefold(): text.author for text in texts if text.author}
    if missing := [name for name in names if name.casefold() not in spellings]:
        raise InputError(
            f"The selected works include no known work by {format_list(missing)}. "
            f"Their authors are {format_list(sorted(spellings.values()), 40) or 'all unknown'}.",
            code="unknown_author",
        )
    return list(dict.fromkeys(spellings[name.casefold()] for name in names))
