"""Tokens as JSON, for the API and the command line."""

from typing import TypedDict

from accounts.models import Token


class TokenData(TypedDict):
    id: int
    user: str
    name: str
    beginning: str
    created: str


class IssuedTokenData(TokenData):
    token: str
    """The key. It is shown only once."""


def serialize_token(token: Token) -> TokenData:
    return {
        "id": token.pk,
        "user": str(token.user),
        "name": token.name,
        "beginning": token.beginning,
        "created": token.created.isoformat(),
    }


def issue_token(token: Token) -> IssuedTokenData:
    """Save `token` with a new key, and return it with that key."""
    return {"token": token.issue_key(), **serialize_token(token)}
