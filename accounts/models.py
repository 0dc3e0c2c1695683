"""Users, roles and tokens. Access to corpora is defined in corpus/access.py."""

import hashlib
import secrets
from typing import Any

from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.utils import timezone


class Role(models.TextChoices):
    READER = "reader", "Reader: looks at works and results"
    RESEARCHER = "researcher", "Researcher: also runs experiments"
    CURATOR = "curator", "Curator: also imports and edits texts"


# The apps in which each role may add, change and delete. Every role may view both.
WRITABLE_APPS = {"reader": (), "researcher": ("analysis",), "curator": ("analysis", "corpus")}


class User(AbstractUser):
    role = models.CharField(max_length=16, choices=Role, default=Role.READER)

    @transaction.atomic
    def save(self, **options: Any) -> None:
        """A password change revokes the account's tokens, as it ends its sessions."""
        if self.pk and self._has_new_password():
            self.tokens.all().delete()
        super().save(**options)

    def _has_new_password(self) -> bool:
        if self.has_usable_password():
            # Set by `set_password`, but not when a login only upgrades the password's hash.
            return self._password is not None
        return not User.objects.filter(pk=self.pk, password=self.password).exists()

    def has_perm(self, perm: str, obj: object = None) -> bool:
        app, _, action = perm.partition(".")
        is_role_allowed = action.startswith("view_") or app in WRITABLE_APPS[self.role]
        return self.has_module_perms(app) and (self.is_superuser or is_role_allowed)

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_active and (self.is_superuser or app_label in ("analysis", "corpus"))

    def get_revocable_tokens(self) -> models.QuerySet[Token]:
        return Token.objects.all() if self.is_superuser else self.tokens.all()


class Token(models.Model):
    """An API key. Only its digest is stored, and deleting the row revokes it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, help_text="Where you will use it, such as My laptop.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    beginning = models.CharField("begins with", max_length=8, editable=False)
    created = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    def issue_key(self) -> str:
        """Save the token with a new key and return the key, which cannot be recovered later."""
        key = f"wp_{secrets.token_hex(24)}"
        self.digest, self.beginning = _hash_key(key), key[:8]
        self.save()
        return key

    @classmethod
    def get_user_by_key(cls, key: str) -> User | None:
        return User.objects.filter(tokens__digest=_hash_key(key), is_active=True).first()


def _hash_key(key: str) -> str:
    """Hash `key`. With 192 random bits, it needs neither a salt nor a slow hash."""
    return hashlib.sha256(key.encode()).hexdigest()


class LoginAttempt(models.Model):
    """A recent login that has not succeeded: see accounts/logins.py."""

    username = models.CharField(max_length=150, db_index=True)
    source = models.CharField(max_length=100)  # the browser id, else the IP address
    known_browser = models.BooleanField()
    created = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.source}"
