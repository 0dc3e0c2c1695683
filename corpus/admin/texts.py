"""Define the admin pages of texts: read, search, download, compare, correct and split."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from corpus.access import get_readable_corpora, get_readable_works
from corpus.admin.base import (
    PlainForm,
    build_works_url,
    create_route,
    get_breadcrumb_context,
    render_page,
    require_permission,
)
from corpus.admin.deferral import defer_page, exceeds_size
from corpus.admin.surprisal import iter_surprisal_markup
from corpus.annotations import is_annotated
from corpus.catalogue.export import create_original_response
from corpus.catalogue.texts import correct_from_file, correct_text, plan_split, split_work
from corpus.content import StoredContent
from corpus.models import StoredText, TextVersion, Work
from corpus.models.base import EditConflict
from corpus.serializers import is_search_cached, serialize_concordance
from corpus.text.document import Content, Text, compute_digest
from corpus.text.errors import InputError, format_count
from corpus.text.ingest.files import check_size
from corpus.text.languages import guess_language
from corpus.text.parser import annotate_text
from corpus.text.revisions import MIN_WORDS, compute_differences
from corpus.text.words import WordRule, normalise_text, tokenise_text

# Django rejects a form of more than 2.5 MB, and a browser sends each line end as two bytes.
_MAX_TEXTAREA_BYTES = 2_000_000
FAST_SEARCH_SIZE = {"max_works": 1500, "max_words": 6_000_000}  # either takes about 0.2 s
LINES_PER_PAGE = 50
WORDS_PER_PAGE = 2000
MAX_PHRASE_TOKENS = 4

Markup = tuple[int, int, str]  # start and stop offsets in the page's text, and their HTML


def get_routes() -> list[URLPattern]:
    return [
        create_route(
            "versions/<int:version_id>/original/", download_original, "corpus_text_original"
        ),
        create_route("versions/<int:version_id>/difference/", show_diff, "corpus_text_difference"),
        create_route("<int:work_id>/correct/", correct_work, "corpus_work_correct"),
        create_route("<int:work_id>/split/", split_volume, "corpus_work_split"),
    ]


def _get_stored_text(request: HttpRequest, **lookups: Any) -> StoredText:
    texts = StoredText.objects.filter(version__work__in=get_readable_works(request.user))
    return get_object_or_404(texts.select_related("version__work"), **lookups)


def _get_editable_work(request: HttpRequest, work_id: int) -> Work:
    work = get_object_or_404(get_readable_works(request.user), pk=work_id)
    require_permission(request, "corpus.change_work")
    return work


def download_original(request: HttpRequest, version_id: int) -> HttpResponse:
    return create_original_response(_get_stored_text(request, pk=version_id))


def show_diff(request: HttpRequest, version_id: int) -> HttpResponse:
    newer = _get_stored_text(request, pk=version_id)
    work, version_number = newer.version.work, newer.version.number
    older = _get_stored_text(request, version__work=work, version__number=version_number - 1)
    differences, error_message = [], ""
    try:
        differences = compute_differences(older.get_clean_text(), newer.get_clean_text())
    except InputError as error:
        error_message = str(error)
    page = Paginator(differences, 100).get_page(request.GET.get("page"))
    context = get_breadcrumb_context(work) | {"page": page, "error_message": error_message}
    context |= {"older": older.version, "newer": newer.version}
    return render_page(
        request, "corpus/difference.html", f"Changes in version {version_number}", **context
    )


class CorrectionForm(PlainForm):
    text = forms.CharField(required=False, strip=False, widget=forms.Textarea({"rows": 22}))
    file = forms.FileField(
        label="Or a corrected file", required=False, help_text="In any format that can be imported."
    )
    note = forms.CharField(label="What you changed, and why", required=False, max_length=2000)
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0)
    # The digest of the initial text, to detect whether the user edited it.
    digest = forms.CharField(required=False, widget=forms.HiddenInput)


def _compute_digest(text: str) -> str:
    return compute_digest(normalise_text(text).strip().encode())


def _report_conflict(form: CorrectionForm, work_id: int, is_text_edited: bool) -> None:
    """Keep the user's input, and update the form's revision so that it can be submitted again."""
    work = Work.objects.get(pk=work_id)
    form.data["revision"] = work.revision
    if not is_text_edited:
        form.data["text"], form.data["digest"] = form.initial["text"], form.initial["digest"]
    message = format_html(
        "Someone else changed {} while you were editing it, so nothing was stored. "
        '<a href="{}" target="_blank">Check the work</a>, then store again to make your text '
        "the current version. If you chose a file, choose it again.",
        work,
        reverse("admin:corpus_work_change", args=[work_id]),
    )
    form.add_error(None, message)


def correct_work(request: HttpRequest, work_id: int) -> HttpResponse:
    work = _get_editable_work(request, work_id)
    stored = StoredText.objects.filter(version=work.text_id).first()
    text = stored.get_clean_text() if stored else ""
    initial = {"text": text, "revision": work.revision, "digest": _compute_digest(text)}
    form = CorrectionForm(request.POST.copy() or None, request.FILES or None, initial=initial)
    if len(text.encode()) > _MAX_TEXTAREA_BYTES:
        del form.fields["text"]
        form.fields["file"].required, form.fields["file"].label = True, "The corrected file"
    if form.is_valid():
        data, user = form.cleaned_data, request.user
        submitted_text, initial_digest = data.get("text", ""), data["digest"] or initial["digest"]
        is_text_edited = (
            bool(submitted_text.strip()) and _compute_digest(submitted_text) != initial_digest
        )
        try:
            if data["revision"] != work.revision:
                raise EditConflict.for_instance(work)
            if data["file"] and is_text_edited:
                raise InputError(
                    "You both edited the text and chose a file, so nothing was stored. Store again "
                    "to keep your edits, or empty the text box and choose the file again.",
                    code="conflicting_input",
                )
            if not (file := data["file"]):
                version = correct_text(work, data["text"], user, data["note"])
            else:
                check_size(file.name, file.size)
                version = correct_from_file(work, file.name, file.read(), user, data["note"])
            messages.success(request, f"Stored as version {version.number}.")
            if stored:
                return redirect("admin:corpus_text_difference", version.pk)
            return redirect("admin:corpus_work_change", work_id)
        except EditConflict:
            _report_conflict(form, work_id, is_text_edited)
        except InputError as error:
            form.add_error(None, str(error))
    context = get_breadcrumb_context(work) | {"form": form}
    return render_page(request, "corpus/correct.html", "Correct the text", **context)


class SplitForm(PlainForm):
    pattern = forms.CharField(
        required=False,
        strip=False,
        help_text="Leave it blank to cut at headings such as “Chapter 2” or “XIV.”. "
        "Or give a regular expression, such as ^LETTER, to cut before each line that matches.",
    )
    division = forms.CharField(required=False, help_text="Or cut at the divisions of its TEI.")
    least_words = forms.IntegerField(
        label="Fewest words in a piece",
        min_value=1,
        help_text="Anything shorter, such as a line of the contents, joins the piece before it.",
    )
    keep_front = forms.BooleanField(
        label="Keep what comes before the first heading", required=False
    )


def split_volume(request: HttpRequest, work_id: int) -> HttpResponse:
    """Split with the previewed settings in the URL. Posting other settings previews those."""
    work, pieces = _get_editable_work(request, work_id), []
    defaults: dict[str, Any] = {"least_words": MIN_WORDS, "keep_front": True}
    stored = StoredText.objects.filter(version=work.text_id, structure__isnull=False).first()
    kinds = dict.fromkeys(item.kind for item in stored.get_structure().divisions) if stored else {}
    defaults["division"] = next(iter(kinds), "")
    form = SplitForm(request.GET if "least_words" in request.GET else defaults)
    choices = [("", "None"), *((kind, kind) for kind in kinds)]
    form.fields["division"].widget = forms.Select(choices=choices) if kinds else forms.HiddenInput()
    if "least_words" in request.POST:
        posted_form = SplitForm(request.POST)
        is_previewed = (
            form.is_valid()
            and posted_form.is_valid()
            and posted_form.cleaned_data == form.cleaned_data
        )
        if "preview" in request.POST or not is_previewed:
            if "preview" not in request.POST:
                messages.warning(
                    request,
                    "Nothing was split, because the settings changed. Check the new preview.",
                )
            query = {
                name: request.POST[name] for name in posted_form.fields if name in request.POST
            }
            return redirect(reverse("admin:corpus_work_split", args=[work_id], query=query))
    if form.is_valid():
        try:
            if request.method == "POST":
                if request.POST.get("revision") != str(work.revision):
                    raise EditConflict.for_instance(work)
                new_works = split_work(work, **form.cleaned_data, user=request.user)
                messages.success(request, f"{work} is now {format_count(len(new_works), 'work')}.")
                return redirect(build_works_url(volume=work.pk))
            pieces = plan_split(work, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
    page = Paginator(pieces, 100).get_page(request.GET.get("page"))
    context = get_breadcrumb_context(work) | {"form": form, "page": page}
    return render_page(request, "corpus/split.html", "Split into works", **context)


def show_concordance(request: HttpRequest) -> HttpResponse:
    corpora = list(get_readable_corpora(request.user))
    selected_corpora = [
        corpus for corpus in corpora if str(corpus.pk) in request.GET.getlist("corpus")
    ]
    query = request.GET.get("q", "").strip()
    context: dict[str, Any] = {
        "corpora": corpora,
        "selected_corpora": selected_corpora,
        "query": query,
    }
    if query:
        page_number = max(_get_integer(request, "page", max_digits=9), 1)
        works = get_readable_works(request.user).filter(corpora__in=selected_corpora or corpora)

        def is_slow() -> bool:
            return exceeds_size(works, **FAST_SEARCH_SIZE) and not is_search_cached(works, query)

        try:
            if interim_page := defer_page(request, "Concordance", is_slow):
                return interim_page
            concordance = serialize_concordance(
                works, query, (page_number - 1) * LINES_PER_PAGE, LINES_PER_PAGE
            )
        except InputError as error:
            context["error_message"] = str(error)
        else:
            _add_passage_links(concordance["lines"])
            context |= concordance | {
                "page": Paginator(range(concordance["total"]), LINES_PER_PAGE).get_page(
                    page_number
                ),
                "rate_tables": {"Author": concordance["by_author"], "Date": concordance["by_date"]},
            }
    return render_page(request, "corpus/search.html", "Concordance", **context)


def _add_passage_links(lines: list[Any]) -> None:
    works = Work.objects.filter(pk__in=[line["work"] for line in lines])
    versions = dict(works.values_list("pk", "text"))
    for line in lines:
        line["version"] = versions[line["work"]]
        line["stop"] = line["position"] + max(int(tokenise_text(line["match"]).is_word.sum()), 1)


def get_reading_routes() -> list[URLPattern]:
    return [
        create_route("search/", show_concordance, "corpus_corpus_search"),
        create_route("texts/<int:version_id>/", show_text, "corpus_text_read"),
    ]


def show_text(request: HttpRequest, version_id: int) -> HttpResponse:
    versions = TextVersion.objects.filter(work__in=get_readable_works(request.user))
    return render_reading_page(request, get_object_or_404(versions, pk=version_id))


def render_reading_page(
    request: HttpRequest,
    version: TextVersion,
    highlights: Mapping[str, float] | None = None,
    caption: str = "",
    claim: str = "",
    text: Text | None = None,
) -> HttpResponse:
    """Render `version`, with `highlights` weighted for (positive) or against `claim`.

    The query parameters `start` and `stop` select a passage, in words. `text` is `version` as a
    run analysed it: a part, or in normalised spelling. The caller checks access.
    """
    context: dict[str, Any] = {"version": version, "caption": caption}
    context |= {"has_highlights": bool(highlights), "claim": claim}
    content = text.content if text else StoredContent.from_version(version)
    try:
        context |= _build_page_context(request, content, highlights or {})
    except InputError as error:
        context["error_message"] = str(error)
    return render_page(request, "corpus/reading.html", version.work.title, **context)


def _build_page_context(
    request: HttpRequest, content: Content, highlights: Mapping[str, float]
) -> dict[str, Any]:
    tokens = content.get_tokens()
    word_count = int(tokens.is_word.sum())
    start, stop = (min(_get_integer(request, name), word_count) for name in ("start", "stop"))
    pages = Paginator(range(word_count), WORDS_PER_PAGE)
    page = pages.get_page(request.GET.get("page") or start // WORDS_PER_PAGE + 1)
    page_start, page_stop = tokens.get_character_span(page.start_index() - 1, page.end_index())
    text = content.get_text()[page_start:page_stop]

    if request.GET.get("annotation"):
        markup = list(_iter_annotation_markup(content, text, page_start))
    elif request.GET.get("surprisal"):
        markup = list(iter_surprisal_markup(content, page.start_index() - 1, page.end_index()))
    else:
        markup = list(iter_highlight_markup(text, highlights, content.rule))
    passage_bounds = [0, 0]
    if start < stop:
        passage_start, passage_stop = tokens.get_character_span(start, stop)
        passage_bounds = np.clip(
            [
                passage_start - page_start,
                len(text) if passage_stop is None else passage_stop - page_start,
            ],
            0,
            len(text),
        ).tolist()
    bounds = [0, *passage_bounds, len(text)]
    before, passage, after = (apply_markup(text, markup, *bounds[i : i + 2]) for i in range(3))
    context = {"page": page, "before": before, "passage": passage, "after": after}
    return context | {"has_markup": bool(markup)}


def _get_integer(request: HttpRequest, name: str, max_digits: int = 11) -> int:
    """Return the query parameter `name`, or 0 if it is missing or invalid."""
    value = request.GET.get(name, "")
    return int(value) if value.isdecimal() and len(value) <= max_digits else 0


def apply_markup(text: str, markup: list[Markup], range_start: int, range_stop: int) -> str:
    fragments, offset = [], range_start
    for start, stop, html in markup:
        if offset <= start and stop <= range_stop:
            fragments += [escape(text[offset:start]), html]
            offset = stop
    return mark_safe("".join([*fragments, escape(text[offset:range_stop])]))


def iter_highlight_markup(
    text: str, highlights: Mapping[str, float], rule: WordRule
) -> Iterator[Markup]:
    """Mark the longest weighted phrase at each token, shaded relative to the maximum weight."""
    template = '<mark class="{}" style="--strength: {}" title="{}">{}</mark>'
    tokens = tokenise_text(text, rule)
    forms, starts = [tokens.forms[i] for i in tokens.ids], tokens.starts.tolist()
    max_weight = max(map(abs, highlights.values()), default=0)
    for index in range(len(forms) if max_weight else 0):
        for end in range(min(index + MAX_PHRASE_TOKENS, len(forms)), index, -1):
            if weight := highlights.get(" ".join(forms[index:end]).lower()):
                start, stop = starts[index], starts[end - 1] + len(forms[end - 1])
                css_class = "for" if weight > 0 else "against"
                strength, title = f"{abs(weight) / max_weight:.2f}", f"{weight:+.3g}"
                html = format_html(template, css_class, strength, title, text[start:stop])
                yield start, stop, html
                break


def _iter_annotation_markup(content: Content, text: str, offset: int) -> Iterator[Markup]:
    """Mark up the page `text` at `offset`, parsing only that page if no annotation is stored."""
    template = '<span class="token" title="{}">{}<small>{}</small><small>{}</small></span>'
    if type(content) is StoredContent and is_annotated(content):
        annotation = content.get_annotation()
    else:
        annotation, offset = (
            annotate_text(text, content.language or guess_language(content.get_counts())),
            0,
        )
    starts, labels = annotation.starts - offset, annotation.strings
    title_columns = annotation.tag, annotation.dependency, annotation.morphology
    for i in np.flatnonzero((starts >= 0) & (starts + annotation.lengths <= len(text))).tolist():
        start, stop = int(starts[i]), int(starts[i] + annotation.lengths[i])
        title = " · ".join(labels[column[i]] for column in title_columns)
        lemma, pos = labels[annotation.lemma[i]], labels[annotation.pos[i]]
        yield start, stop, format_html(template, title, text[start:stop], lemma, pos)
