"""Users and groups for superusers, and each user's own API tokens."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as django_admin
from django.contrib.auth.models import Group
from django.db.models import ManyToManyField, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.crypto import salted_hmac
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget

from accounts.models import Token, User

admin.site.unregister(Group)
ACCESS_FIELDSET = ("Access", {"fields": ["role", "groups", "is_superuser", "is_active"]})


class ConflictCheckForm(forms.ModelForm):
    """Rejects a stale form, which could revert another superuser's edit such as a deactivation."""

    state_digest = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        groups = {"groups": sorted(group.pk for group in self.initial.get("groups", ()))}
        signature = salted_hmac("state_digest", repr(self.initial | groups), algorithm="sha256")
        self.initial["state_digest"] = signature.hexdigest()

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("state_digest") not in ("", self.initial["state_digest"]):
            raise forms.ValidationError(
                f"Someone else changed {self.instance} while you were editing it. "
                "Load it again and repeat your change."
            )
        return super().clean()


class UserForm(ConflictCheckForm, UserChangeForm):
    pass


@admin.register(User)
class UserAdmin(django_admin.UserAdmin, ModelAdmin):
    form = UserForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ["username", "role", "group_names", "is_superuser", "is_active", "last_login"]
    list_filter = ["role", "groups", "is_active"]
    filter_horizontal = ()
    formfield_overrides = {ManyToManyField: {"widget": UnfoldAdminCheckboxSelectMultipleWidget}}
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "username",
                    "password",
                    "first_name",
                    "last_name",
                    "email",
                    "state_digest",
                ]
            },
        ),
        ACCESS_FIELDSET,
    ]
    add_fieldsets = [(None, {"fields": ["username", "password1", "password2"]}), ACCESS_FIELDSET]
    actions = None
    help_texts = {
        "groups": "A member sees and may use the corpora of the group.",
        "is_superuser": "Sees every corpus, may do anything, and manages accounts.",
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def get_form(self, request: HttpRequest, obj: User | None = None, **options: Any) -> Any:
        return super().get_form(request, obj, help_texts=self.help_texts, **options)

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        """Prevent superusers from revoking their own access, so that one always remains."""
        return ["is_superuser", "is_active"] if obj == request.user else []

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Forbid deletion, because runs and history reference users. Deactivate them instead."""
        return False

    @admin.display(description="member of")
    def group_names(self, user: User) -> str:
        return ", ".join(group.name for group in user.groups.all())


@admin.register(Group)
class GroupAdmin(ModelAdmin):
    form = ConflictCheckForm
    fields = ["name", "members", "state_digest"]
    list_display = ["name", "members"]
    readonly_fields = ["members"]
    search_fields = ordering = ["name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return super().get_queryset(request).prefetch_related("user_set")

    def members(self, group: Group) -> str:
        names = [user.username for user in group.user_set.all()] if group.pk else []
        return ", ".join(names) or "Nobody yet. Choose the group on a user's page."


class TokenForm(forms.ModelForm):
    """Rejects a name in use, so that resubmitting the form does not issue a second token."""

    user: User

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        # The lock lasts until the token is saved, which serializes simultaneous submissions.
        user = User.objects.select_for_update().get(pk=self.user.pk)
        if user.tokens.filter(name=name).exists():
            raise forms.ValidationError(
                f"You already have a token named “{name}”, and it cannot be shown again. "
                "Delete it, or choose another name."
            )
        return name


@admin.register(Token)
class TokenAdmin(ModelAdmin):
    form = TokenForm
    list_display = ["name", "beginning", "user", "created"]
    ordering = ["-pk"]
    change_list_template = "accounts/tokens.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return request.user.get_revocable_tokens().select_related("user").order_by("-pk")

    def get_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        return self.list_display if obj else ["name"]

    def get_form(self, request: HttpRequest, obj: Token | None = None, **options: Any) -> Any:
        form_class = super().get_form(request, obj, **options)  # a new class for each request
        form_class.user = request.user
        return form_class

    def _allow_any_user(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return True

    has_module_permission = has_view_permission = _allow_any_user
    has_add_permission = has_delete_permission = _allow_any_user

    def has_change_permission(self, request: HttpRequest, obj: Token | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Token, form: Any, change: bool) -> None:
        obj.user = request.user
        request.issued_key = obj.issue_key()

    def response_add(self, request: HttpRequest, obj: Token, *args: Any) -> HttpResponse:
        """Render the key directly: a message would store it in a cookie or the session."""
        context = {"title": f"Your token: {obj}", "key": request.issued_key}
        return TemplateResponse(
            request, "accounts/issued.html", self.admin_site.each_context(request) | context
        )
