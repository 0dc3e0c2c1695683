from typing import Any

from django.contrib.auth.management.commands import createsuperuser
from django.core.management import CommandError

from corpus.database import ensure_current_schema
from corpus.text.errors import InputError


class Command(createsuperuser.Command):
    """Django's command, extended to create the database in a new installation."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            ensure_current_schema()
        except InputError as error:
            raise CommandError(error) from error
        return super().execute(*args, **options)
