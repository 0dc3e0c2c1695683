"""Division of the selected works into parts, such as scenes or speakers, and their snapshots."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from analysis.core.case import Case
from corpus.content import Entry
from corpus.text.document import Text
from corpus.text.errors import InputError, format_count, format_list
from corpus.text.grouping import group_by
from corpus.text.parts import (
    FORM,
    SPEAKER,
    Part,
    extract_parts,
    list_kinds,
    list_parts,
    merge_spans,
)

# A condition on one of these keys divides the works, unless the catalogue has such a column.
IMPLIED_KINDS = ("book", "chapter", "act", "scene", "poem", "letter", SPEAKER, FORM)
# The default of `min_words` in exploration, which has no verdict for a text that is too short.
MIN_EXPLORED_WORDS = 500


@dataclass
class DividedTexts:
    texts: list[Text]  # the parts, and the works that have none
    parts: dict[Text, Part] = field(default_factory=dict)

    def build_entries(
        self, texts: Sequence[Text], entries: dict[int, Entry], merge: bool
    ) -> list[Entry]:
        """Return an entry per work of `texts`. With `merge`, a work's parts form one text."""
        all_texts = group_by(self.parts, lambda text: text.work)
        selected = []
        for work, members in group_by(texts, lambda text: text.work).items():
            entry = entries[work]
            parts = [self.parts[text] for text in members if text in self.parts]
            if parts and merge and len(parts) == len(all_texts[work]):
                parts = []
            elif parts and merge:
                label = format_list([part.label for part in parts], 3)
                parts = [Part(label, {}, merge_spans(s for part in parts for s in part.spans))]
            if parts:
                parts.sort(key=lambda part: part.spans)
                stored = [asdict(p) | {"spans": list(map(list, p.spans))} for p in parts]
                entry = replace(entry, metadata=entry.metadata | {"parts": stored})
            selected.append(entry)
        return selected


def divide_texts(
    texts: list[Text], kinds: Sequence[str], conditions: Sequence[str]
) -> DividedTexts:
    """Divide `texts` by `kinds`, and by the kinds to which the filter `conditions` refer."""
    columns = {column.lower() for text in texts for column in text.extra}
    keys = {condition.partition("=")[0].rstrip("! ").strip().lower() for condition in conditions}
    kinds = [kind.strip().lower() for kind in kinds]
    kinds += [kind for kind in IMPLIED_KINDS if kind in keys - columns]
    if not kinds:
        return DividedTexts(texts)
    divided, available_kinds = DividedTexts([]), set[str]()
    for text in texts:
        structure = text.content.get_structure()
        available_kinds.update(list_kinds(structure))
        parts = list_parts(structure, text.content.get_text(), kinds) if structure else []
        # A part must match the conditions on its work's title.
        excerpts = [replace(item, title=text.title) for item in extract_parts(text, parts)]
        divided.parts |= zip(excerpts, parts, strict=True)
        divided.texts += excerpts or [text]
    if missing_kinds := [kind for kind in kinds if kind not in available_kinds]:
        raise InputError(
            f"No selected work can be divided by {format_list(missing_kinds)}. "
            + (
                f"Choose from {format_list(sorted(available_kinds), 30)}."
                if available_kinds
                else "Import TEI files, or run `wordprint reread` on those of an earlier release."
            ),
            code="unknown_division",
        )
    return divided


def remove_short_parts(case: Case, min_words: int) -> tuple[Case, list[str]]:
    """Return `case` without its parts of fewer than `min_words` words, and a warning."""
    short_parts = [text for text in case.texts if text.part and text.words < min_words]
    if not short_parts:
        return case, []
    removed = set(short_parts)
    known, questioned = (
        [text for text in texts if text not in removed] for texts in (case.known, case.questioned)
    )
    if not any(text.part for text in known + questioned):
        raise InputError(
            f"The longest part has {format_count(max(t.words for t in short_parts), 'word')}, "
            f"fewer than min_words={min_words}. Lower min_words, or divide into longer parts.",
            code="text_too_short",
        )
    return replace(case, known=known, questioned=questioned), [
        f"Left out {format_count(len(short_parts), 'part')} with fewer than "
        f"min_words={min_words} words: {format_list(text.name for text in short_parts)}."
    ]
