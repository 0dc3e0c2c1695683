"""Template tags for results, which catalogue pages use because `corpus` cannot import them."""

from typing import Any

from django import template
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join, strip_tags

from accounts.models import User
from analysis.access import get_visible_findings, get_visible_runs
from analysis.core.method import find_method
from analysis.models import ExperimentVersion, Finding
from analysis.purge import get_runs_using
from analysis.reports.answers import (
    format_percentage,
    remove_closed_set,
    shorten_summary,
    split_finding,
)
from analysis.reports.glossary import VERDICTS, find_terms
from analysis.reports.tables import replace_setting_syntax
from analysis.reports.typesetting import end_rtl_runs
from corpus.models import Work

register = template.Library()
register.filter(format_percentage)
register.filter(remove_closed_set)
register.filter(shorten_summary)


@register.filter
def format_prose(text: str, settings: dict[str, Any]) -> str:
    """Prepare a stored sentence for display."""
    return end_rtl_runs(replace_setting_syntax(text, settings))


@register.filter
def render_verdict(verdict: str) -> str:
    variant, meaning = VERDICTS.get(verdict, ("", ""))
    context = {"text": verdict, "variant": variant, "label_title": meaning, "class": "verdict"}
    return render_to_string("unfold/helpers/label.html", context) if verdict else ""


@register.filter
def get_headline(finding: Finding) -> str:
    return split_finding(finding)[0]


@register.filter
def explain_verdict(verdict: str) -> str:
    return VERDICTS.get(verdict, ("", ""))[1]


@register.simple_block_tag
def explain_terms(content: str) -> str:
    """Append a one-line explanation of each technical term in `content`."""
    # The added spaces keep the words of adjacent cells apart.
    terms = find_terms(strip_tags(content.replace("<", " <"))).items()
    items = format_html_join("", "<div><dt>{}</dt> <dd>{}</dd></div>", terms)
    return format_html('{}<dl class="terms">{}</dl>', content, items) if terms else content


@register.filter
def get_method_title(version: ExperimentVersion) -> str:
    return find_method(version.experiment.task, version.method).title


@register.simple_tag
def get_work_findings(work: Work, user: User) -> QuerySet[Finding]:
    findings = (
        get_visible_findings(user).filter(work=work).select_related("run__version__experiment")
    )
    return findings.defer("highlights", "values", "run__charts").order_by("-pk")


@register.simple_tag
def get_protecting_runs(works: QuerySet[Work], user: User) -> dict[str, Any]:
    runs = get_runs_using(works)
    visible_runs = runs.filter(pk__in=get_visible_runs(user)).select_related("version__experiment")
    listed_runs = list(visible_runs.order_by("pk")[:50])
    return {"listed": listed_runs, "other_count": runs.count() - len(listed_runs)}
