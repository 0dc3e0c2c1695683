"""The options of the question form's searchable lists: corpora, authors, facets and works."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from django.db.models import Count

from accounts.models import User
from analysis.admin.fields import format_condition
from analysis.division import IMPLIED_KINDS
from corpus.access import get_readable_corpora, get_readable_works
from corpus.cache import load_cached_works
from corpus.text.document import Text
from corpus.text.errors import format_count

MAX_OPTIONS, MAX_OPTIONS_PER_FACET = 60, 12
type Option = tuple[str, str, str]  # value, label and detail


@dataclass
class WorkIndex:
    """The metadata of the selected corpora's works."""

    texts: list[Text]

    @cached_property
    def authors(self) -> list[Option]:
        counts = Counter(text.author for text in self.texts if text.author)
        return [(name, name, format_count(count, "work")) for name, count in counts.most_common()]

    @cached_property
    def facets(self) -> dict[str, Counter[str]]:
        """Map each filter key to the counts of its values, omitting keys with only one value."""
        facets = {
            key: Counter(getattr(text, key) for text in self.texts)
            for key in ("status", "genre", "language", "group")
        }
        facets["author"] = Counter(name for text in self.texts for name in text.authors or [""])
        for key in sorted({key for text in self.texts for key in text.extra} - facets.keys()):
            facets[key] = Counter(text.extra.get(key, "") for text in self.texts)
        return {key: counts for key, counts in facets.items() if len(counts) > 1}

    @cached_property
    def search_keys(self) -> list[str]:
        return [" ".join([text.title, text.file, *text.authors]).casefold() for text in self.texts]

    def iter_facets(self, query: str, operator: str) -> Iterator[Option]:
        if re.fullmatch(r"-?\d{1,4}( ?[-–] ?\d{1,4})?", query):
            yield f"date{operator}{query}", format_condition(f"date={query}"), ""
        for key, counts in self.facets.items():
            values = (
                (value, count)
                for value, count in counts.most_common()
                if value and query in format_condition(f"{key}={value}").casefold()
            )
            for value, count in islice(values, MAX_OPTIONS if query else MAX_OPTIONS_PER_FACET):
                label = format_condition(f"{key}={value}")
                yield f"{key}{operator}{value}", label, format_count(count, "work")

    def iter_works(self, query: str, prefix: str) -> Iterator[Option]:
        """Yield the works that match every word of `query`, those of unknown authorship first."""
        matches = list(zip(self.texts, self.search_keys, strict=True))
        for term in query.split()[:20]:
            matches = [pair for pair in matches if term in pair[1]]
        files = set()  # the parts of one work share its file name
        for text, _ in sorted(matches, key=lambda pair: pair[0].status == "known"):
            if text.file in files:
                continue
            files.add(text.file)
            value = (prefix or "file=" * ("=" in text.file)) + text.file
            yield value, text.title, f"{text.author or text.status} · {text.file}"

    def list_options(self, source: str, query: str) -> list[Option]:
        query = query.strip().casefold()
        match source:
            case "authors":
                options = (option for option in self.authors if query in option[0].casefold())
                return list(islice(options, MAX_OPTIONS))
            case "divisions":
                kinds = [kind for kind in IMPLIED_KINDS if query in kind] or [query]
                return [(kind, kind, "verse and prose" * (kind == "form")) for kind in kinds]
            case "facets":
                return list(islice(self.iter_facets(query, "="), MAX_OPTIONS))
            case "exclusions":
                facets, works = self.iter_facets(query, "!="), self.iter_works(query, "file!=")
            case _:
                facets, works = self.iter_facets(query, "="), self.iter_works(query, "")
        # Without a query, works precede facets, because most questions concern one work.
        groups = (facets, works) if query or source == "exclusions" else (works, facets)
        return list(chain.from_iterable(islice(group, MAX_OPTIONS // 2) for group in groups))


def list_corpus_options(user: User, query: str) -> list[Option]:
    corpora = get_readable_corpora(user).filter(name__icontains=query.strip().replace("\0", ""))
    rows = corpora.annotate(size=Count("works")).order_by("name").values_list("pk", "name", "size")
    return [(str(pk), name, format_count(size, "work")) for pk, name, size in rows[:MAX_OPTIONS]]


def get_work_index(user: User, corpus_ids: Sequence[int]) -> WorkIndex:
    """Return the index of the works that `user` may read, cached until the catalogue changes."""
    readable_ids = get_readable_corpora(user).values_list("pk", flat=True)
    if not (selected_ids := [pk for pk in readable_ids if pk in corpus_ids]):
        return WorkIndex([])
    works = load_cached_works(get_readable_works(user).filter(corpora__in=selected_ids))
    return works.get_or_compute("options", lambda: WorkIndex(works.texts))
