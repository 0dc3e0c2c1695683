"""Define the bases of editable models: optimistic locking, and scopes for names."""

from typing import Any, Self

from django.conf import settings
from django.db import models, transaction

from accounts.models import User
from corpus.text.errors import InputError


class EditConflict(InputError):
    """Another user saved the instance after this copy was loaded."""

    @classmethod
    def for_instance(cls, instance: object) -> EditConflict:
        return cls(
            f"Someone else changed {instance} while you were editing it. "
            "Load it again and repeat your change.",
            code="edit_conflict",
        )


class RevisionedModel(models.Model):
    """A model with optimistic locking: `save` requires the latest `revision`."""

    revision = models.PositiveIntegerField(default=1)

    class Meta:
        abstract = True

    def save(self, *args: Any, **options: Any) -> None:
        with transaction.atomic():
            if not self._state.adding:
                unchanged = type(self).objects.filter(pk=self.pk, revision=self.revision)
                if not unchanged.update(revision=self.revision + 1):
                    raise EditConflict.for_instance(self)
                self.revision += 1
            super().save(*args, **options)


class Scope(models.Model):
    """A namespace for the authors and genres of all corpora with the same access."""

    key = models.CharField(max_length=100, unique=True)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    group = models.ForeignKey("auth.Group", models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.key


def build_scope(owner: User | None, group_id: int | None = None, sharing: str = "private") -> Scope:
    """Return an unsaved scope, omitting an `owner` with access as superuser or group member."""
    if owner and (owner.is_superuser or (group_id and owner.groups.filter(pk=group_id).exists())):
        owner = None
    # The key's format is stored data.
    key = f"{owner.pk if owner else ''}:{group_id or ''}:{sharing}"
    return Scope(key=key, owner=owner, group_id=group_id)


def get_or_create_scope(
    owner: User | None, group_id: int | None = None, sharing: str = "private"
) -> Scope:
    scope = build_scope(owner, group_id, sharing)
    defaults = {"owner": scope.owner, "group_id": group_id}
    return Scope.objects.get_or_create(key=scope.key, defaults=defaults)[0]


class ScopedModel(RevisionedModel):
    """A model whose name is unique within its scope. Works refer only to their home's scope."""

    scope = models.ForeignKey(Scope, models.PROTECT, editable=False, related_name="+")
    name = models.CharField(max_length=500)
    copied_fields: tuple[str, ...] = ()  # copied to another scope along with the name

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        if self.scope_id is None:
            self.scope = get_or_create_scope(None)
        super().save(*args, **options)

    def find_same_name(self, scope_id: int) -> Self | None:
        """Return the instance in scope `scope_id` with the same name, in any letter case."""
        instances = type(self).objects.filter(scope=scope_id)
        exact_match = instances.filter(name=self.name).first()
        return exact_match or instances.filter(name__iexact=self.name).first()

    def copy_to_scope(self, scope_id: int) -> Self:
        """Return the instance of this name in scope `scope_id`, creating it if there is none."""
        if scope_id == self.scope_id:
            return self
        values = {name: getattr(self, name) for name in ("name", *self.copied_fields)}
        return self.find_same_name(scope_id) or type(self).objects.create(
            scope_id=scope_id, **values
        )
