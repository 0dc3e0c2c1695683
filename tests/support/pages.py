"""Request and submit admin pages as a browser does."""

import lxml.html
from django.urls import reverse


def get_admin_url(name, *arguments):
    return reverse(f"admin:corpus_{name}", args=arguments)


def parse_html(response):
    assert response.status_code == 200
    return lxml.html.fromstring(response.text)


def get_page_text(response):
    return " ".join(parse_html(response).get_element_by_id("content-start").text_content().split())


def get_form_values(response):
    """Return the initial values of the page's last POST form."""
    form = [form for form in parse_html(response).forms if form.method == "POST"][-1]
    values = {}
    for name, value in form.form_values():
        values.setdefault(name, []).append(value)
    return values


def post_action(client, action, instances, query="", model="work", **values):
    """Run a list `action` on `instances`, and confirm its form with `values`."""
    url = get_admin_url(f"{model}_changelist") + query
    selection = {
        "action": action,
        "index": 0,
        "_selected_action": [instance.pk for instance in instances],
    }
    confirmation_page = client.post(url, selection | {"select_across": int(bool(query))})
    return client.post(
        url, get_form_values(confirmation_page) | values | {"confirm": ""}, follow=True
    )


def get_claims(work):
    return sorted(work.attributions.values_list("author__name", "status"))
