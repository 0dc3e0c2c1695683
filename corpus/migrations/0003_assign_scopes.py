"""Give each corpus its scope, and each scope its own copy of the authors and genres that it uses.

The original record keeps its id, notes, authority, aliases and history. A copy gets only what
results and repeated imports depend on: the name, the life dates, and aliases used in its files.
"""

from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import Min, Q
from django.utils import timezone


def is_member(user: Any, group_id: int | None) -> bool:
    return bool(group_id) and user.groups.filter(pk=group_id).exists()


def get_scope(apps: Any, owner: Any, group_id: int | None = None, sharing: str = "private") -> Any:
    if owner and (owner.is_superuser or is_member(owner, group_id)):
        owner = None
    return apps.get_model("corpus", "Scope").objects.get_or_create(
        key=f"{owner.pk if owner else ''}:{group_id or ''}:{sharing}",
        defaults={"owner": owner, "group_id": group_id},
    )[0]


def get_history(apps: Any, model_name: str) -> Any:
    return apps.get_model("corpus", f"Historical{model_name}").objects


def find_decisive_edit(apps: Any, record: Any) -> Any:
    """The history row that wrote its notes, else its authority, else an alias; else the first."""
    model_name = record._meta.object_name
    versions = list(get_history(apps, model_name).filter(id=record.pk).order_by("pk"))
    if model_name == "Author":
        for field in "notes", "authority":
            value = getattr(record, field)
            if value and (matches := [v for v in versions if getattr(v, field) == value]):
                return matches[0]
        aliases = get_history(apps, "Alias").filter(id__in=record.aliases.values("pk"))
        if alias := aliases.order_by("pk").last():
            return alias
    return versions[0] if versions else None


def was_edited_in_scope(apps: Any, record: Any, scope: Any, edit: Any) -> bool:
    """Whether the editor had access to `scope` then: an edit needed access to every work."""
    if record._meta.object_name == "Author":
        model_name, references = "Attribution", record.attributions.filter(work__home__scope=scope)
    else:
        model_name, references = "Work", record.works.filter(home__scope=scope)
    rows = get_history(apps, model_name).filter(
        Q(history_date__lte=edit.history_date) | Q(history_user=edit.history_user),
        id__in=references.values("pk"),
        **{f"{record._meta.model_name}_id": record.pk},
    )
    return rows.exists()


def choose_scope(apps: Any, record: Any, scopes: list[Any]) -> Any:
    """The scope of the original: the first of `scopes` that is its editor's, else a private one."""
    edit = find_decisive_edit(apps, record)
    editor = edit.history_user if edit else None
    if editor is None or editor.is_superuser:
        return scopes[0] if scopes else get_scope(apps, None)
    for scope in scopes:
        if scope.owner_id == editor.pk or is_member(editor, scope.group_id):
            return scope
    for scope in scopes:
        if was_edited_in_scope(apps, record, scope, edit):
            return scope
    return get_scope(apps, editor)


def create_record(apps: Any, model_name: str, scope: Any = None, **values: Any) -> Any:
    model = apps.get_model("corpus", model_name)
    record = model.objects.create(**values, **({"scope": scope} if scope else {}))
    get_history(apps, model_name).create(
        id=record.pk, history_date=timezone.now(), history_type="+", **values
    )
    return record


def copy_author(apps: Any, author: Any, scope: Any) -> None:
    copy = create_record(
        apps, "Author", scope, name=author.name, born=author.born, died=author.died
    )
    claims = author.attributions.filter(work__home__scope=scope)
    imported_names = {
        claim[0].casefold()
        for imported in claims.values_list("work__imported", flat=True)
        for claim in imported.get("claims", ())
    }
    for alias in author.aliases.all():
        if alias.name.casefold() in imported_names:
            create_record(apps, "Alias", author_id=copy.pk, name=alias.name)
    claims.update(author=copy)


def copy_genre(apps: Any, genre: Any, scope: Any) -> None:
    copy = create_record(apps, "Genre", scope, name=genre.name)
    genre.works.filter(home__scope=scope).update(genre=copy)


def assign_scopes(apps: Any, schema_editor: Any) -> None:
    for corpus in apps.get_model("corpus", "Corpus").objects.all():
        corpus.scope = get_scope(apps, corpus.owner, corpus.group_id, corpus.sharing)
        corpus.save(update_fields=["scope"])
    scopes_by_id = apps.get_model("corpus", "Scope").objects.in_bulk()
    for model_name, referrer, scope_lookup, copy_record in (
        ("Author", "Attribution", "work__home__scope", copy_author),
        ("Genre", "Work", "home__scope", copy_genre),
    ):
        references = apps.get_model("corpus", referrer).objects.values_list(
            model_name.lower(), scope_lookup
        )
        scopes_by_record = defaultdict(list)  # in the order of first use
        for record_id, scope_id, _ in references.annotate(first=Min("pk")).order_by("first"):
            scopes_by_record[record_id].append(scopes_by_id[scope_id])
        for record in list(apps.get_model("corpus", model_name).objects.all()):
            record.scope = choose_scope(apps, record, scopes_by_record[record.pk])
            record.save(update_fields=["scope"])
            for scope in scopes_by_record[record.pk]:
                if scope != record.scope:
                    copy_record(apps, record, scope)


class Migration(migrations.Migration):
    dependencies = [("corpus", "0002_add_scopes")]
    operations = [migrations.RunPython(assign_scopes)]
