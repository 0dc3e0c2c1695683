"""Viewsets for users, groups and tokens."""

from django.contrib.auth.models import Group
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import (
    CreateModelMixin,
    DestroyModelMixin,
    ListModelMixin,
    RetrieveModelMixin,
)
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Token, User
from accounts.serializers import IssuedTokenData, TokenData, issue_token, serialize_token
from api.access import IsSuperuser
from api.serializers.accounts import GroupSerializer, TokenCreateSerializer, UserSerializer
from api.serializers.base import build_serializer
from api.views.base import BaseViewSet, PartialUpdateMixin, add_summaries


@add_summaries(
    list="List users",
    create="Add a user",
    retrieve="Read a user",
    partial_update="Edit a user. To close an account, set is_active to false",
)
class UserViewSet(
    ListModelMixin, CreateModelMixin, RetrieveModelMixin, PartialUpdateMixin, BaseViewSet
):
    queryset = User.objects.prefetch_related("groups")
    serializer_class = UserSerializer
    permission_classes = [IsAuthenticated, IsSuperuser]

    @action(detail=False, url_path="me", permission_classes=[IsAuthenticated])
    def retrieve_current(self, request: Request) -> Response:
        """Read your own account"""
        return Response(self.get_serializer(request.user).data)


@add_summaries(
    list="List groups",
    create="Add a group. Its members are set on each user",
    partial_update="Rename a group",
    destroy="Delete a group that has no corpus",
)
class GroupViewSet(
    ListModelMixin, CreateModelMixin, PartialUpdateMixin, DestroyModelMixin, BaseViewSet
):
    queryset = Group.objects.prefetch_related("user_set")
    serializer_class = GroupSerializer
    permission_classes = [IsAuthenticated, IsSuperuser]


@add_summaries(list="List your tokens. A superuser sees everyone's", destroy="Revoke a token")
class TokenViewSet(ListModelMixin, DestroyModelMixin, BaseViewSet):
    serializer_class = build_serializer(TokenData, serialize_token)
    action_serializer_classes = {"create": TokenCreateSerializer}
    permission_classes = [IsAuthenticated]

    def get_queryset(self) -> QuerySet[Token]:
        return self.request.user.get_revocable_tokens().select_related("user")

    @extend_schema(responses={201: build_serializer(IssuedTokenData)})
    def create(self, request: Request) -> Response:
        """Create a token for yourself"""
        return Response(issue_token(Token(user=request.user, **self.parse_body())), 201)
