"""Template tags that render Unfold's components. Every template has them without `load`."""

from typing import Any
from urllib.parse import urlencode

from django import forms, template
from django.template.loader import render_to_string
from unfold import widgets

register = template.Library()

_WIDGET_CLASSES = {
    "checkbox": widgets.CHECKBOX_CLASSES,
    "checkboxselectmultiple": widgets.CHECKBOX_CLASSES,
    "radioselect": widgets.RADIO_CLASSES,
    "select": widgets.SELECT_CLASSES,
    "textarea": widgets.TEXTAREA_CLASSES,
    "file": [],
    "hidden": [],
}


@register.simple_block_tag(name="button")
def render_button(content: str, variant: str = "default", **options: Any) -> str:
    """Render a button, or a link if `href` is given. `variant` may be primary or danger.

    An option `query_NAME` adds the query parameter NAME to `href`.
    """
    query = {
        name.removeprefix("query_"): value
        for name, value in options.items()
        if name.startswith("query_")
    }
    if query:
        options["href"] += f"?{urlencode(query)}"
    context = {"children": content, "variant": variant, **options}
    return render_to_string("unfold/components/button.html", context)


@register.filter
def render_widget(field: forms.BoundField) -> str:
    """Render the widget of a plain form's `field` with Unfold's classes."""
    widget = field.field.widget
    if "class" in widget.attrs:
        return field.as_widget()
    if isinstance(widget, forms.RadioSelect):  # includes CheckboxSelectMultiple
        widget.template_name = "admin/choices.html"
    classes = _WIDGET_CLASSES.get(field.widget_type, widgets.INPUT_CLASSES)
    return field.as_widget(attrs={"class": " ".join(classes)})
