"""Create an API token."""

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from accounts.models import Token, User
from accounts.serializers import IssuedTokenData, issue_token
from corpus.management.base import WordprintCommand
from corpus.text.errors import InputError, format_list


class Command(WordprintCommand):
    help = "Create an API token for a user. It is shown only once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--name", default="command line", help="where it will be used")

    def build_output(self, **options: Any) -> IssuedTokenData:
        users = User.objects.filter(is_active=True).order_by("username")
        user = users.filter(username=options["user"]).first()
        if user is None:
            remedy = (
                f"Choose one of {format_list(users)}" if users else "Run wordprint createsuperuser"
            )
            raise InputError(
                f"There is no active user {options['user']!r}. {remedy}.", code="unknown_user"
            )
        if not 0 < len(options["name"]) <= 100:
            raise InputError("--name must have 1 to 100 characters.", code="invalid_name")
        return issue_token(Token(user=user, name=options["name"]))

    def format_output(self, record: IssuedTokenData) -> Iterator[str]:
        yield record["token"]
