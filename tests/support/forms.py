"""Form submission in tests."""


def get_default_form_data(form):
    """Return the POST data that a browser submits for the unmodified `form`."""
    values = {field.html_name: field.value() for field in form}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }
