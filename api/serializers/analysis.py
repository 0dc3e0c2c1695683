"""Serializers for methods, experiments, runs and findings."""

from typing import Any, TypedDict

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from analysis.core.method import TASKS
from analysis.models import Experiment, ExperimentVersion, Note, Preset
from api.serializers.base import (
    ChoiceField,
    IdField,
    NameOrIdField,
    QuerySerializer,
    StrictSerializer,
    StringListField,
    ValidatedModelSerializer,
)
from corpus.access import get_readable_corpora


@extend_schema_field({"$ref": "#/components/schemas/Parameters"})
class ParametersField(serializers.DictField):
    pass


class CorpusIdsField(serializers.ListField):
    child = NameOrIdField(get_readable_corpora)

    def __init__(self, required: bool = False, **options: Any) -> None:
        super().__init__(max_length=500, required=required, **options)

    def to_internal_value(self, data: Any) -> list[int]:
        return [corpus.pk for corpus in super().to_internal_value(data)]


class VersionCreateSerializer(StrictSerializer):
    run = serializers.BooleanField(default=True, help_text="Whether to queue a run at once.")
    corpora = CorpusIdsField(required=True, min_length=1, help_text="By name or id.")
    method = serializers.CharField(required=False, help_text="See /api/methods/.")
    parameters = ParametersField(required=False)
    where = StringListField(
        required=False, help_text="Use only works that meet these, each KEY=VALUE or KEY!=VALUE."
    )
    questioned = StringListField(
        required=False, help_text="Ask about the works that meet these, such as file=essay.txt."
    )
    divide = StringListField(
        required=False, help_text="Divide TEI works by these: act, scene, speaker, form, ..."
    )
    min_words = serializers.IntegerField(
        min_value=0, required=False, allow_null=True, help_text="Leave out shorter parts."
    )
    candidates = StringListField(required=False, help_text="Learn from these authors only.")
    authors = StringListField(required=False, help_text="The authors to verify or date.")
    background = CorpusIdsField(help_text="Corpora of comparable works by other authors.")
    calibration = CorpusIdsField(help_text="Corpora on which to calibrate.")
    reference = CorpusIdsField(help_text="Corpora of general language to compare with.")
    split_apostrophes = serializers.BooleanField(required=False)
    keep_hyphens = serializers.BooleanField(required=False)
    keep_spelling = serializers.BooleanField(
        required=False, help_text="Do not normalise u and v, Greek accents and the like."
    )
    pan = serializers.BooleanField(required=False, help_text="The corpora hold PAN problems.")
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, required=False)
    preset = IdField(required=False, allow_null=True, help_text="Cite a tuning run's settings.")


class ExperimentCreateSerializer(VersionCreateSerializer):
    task = ChoiceField(TASKS, required=False, help_text="Required, unless stylo_config gives it.")
    stylo_config = serializers.CharField(
        required=False, help_text="The contents of a stylo_config.txt, to start from its settings."
    )
    name = serializers.CharField(
        max_length=500,
        required=False,
        help_text="Your questions of one name and task become versions of one experiment.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not attrs.keys() & {"task", "stylo_config"}:
            message = f"Give one of {', '.join(TASKS)}."
            raise serializers.ValidationError({"task": message}, "required")
        return attrs


class ExperimentSerializer(ValidatedModelSerializer):
    task = ChoiceField(TASKS, read_only=True)
    created_by = serializers.StringRelatedField(allow_null=True)

    class Meta:
        model = Experiment
        fields = ["id", "name", "task", "description", "created", "created_by", "revision"]
        read_only_fields = ["created"]


class CreatedVersionSerializer(ExperimentSerializer):
    """The experiment, with the version just stored."""

    version = serializers.SerializerMethodField(help_text="The number of the new version.")
    run = serializers.SerializerMethodField(help_text="The id of the queued run.")
    ignored = serializers.SerializerMethodField(help_text="stylo settings with no equivalent.")

    class Meta(ExperimentSerializer.Meta):
        fields = [*ExperimentSerializer.Meta.fields, "version", "run", "ignored"]

    def get_version(self, experiment: Experiment) -> int:
        return self.context["version_number"]

    def get_run(self, experiment: Experiment) -> int | None:
        return self.context["run_id"]

    def get_ignored(self, experiment: Experiment) -> list[str]:
        return self.context["ignored_settings"]


class SnapshotData(TypedDict):
    digest: str
    works: int


class ExperimentVersionSerializer(serializers.ModelSerializer):
    parameters = serializers.DictField()
    choice = serializers.DictField(help_text="How the works were selected.")
    snapshots = serializers.SerializerMethodField(help_text="By role.")
    runs = serializers.SerializerMethodField()

    class Meta:
        model = ExperimentVersion
        fields = read_only_fields = [
            *("id", "experiment", "number", "method", "parameters", "seed", "preset"),
            *("choice", "snapshots", "runs", "created"),
        ]
        extra_kwargs = {"preset": {"allow_null": True}}

    def get_snapshots(self, version: ExperimentVersion) -> dict[str, SnapshotData]:
        return {
            role: {"digest": snapshot.digest, "works": snapshot.size}
            for role, snapshot in version.get_snapshots().items()
        }

    def get_runs(self, version: ExperimentVersion) -> list[int]:
        return sorted(run.pk for run in version.runs.all())


class PresetSerializer(serializers.ModelSerializer):
    id = serializers.IntegerField(source="pk", help_text="That of the tuning run.")
    parameters = serializers.DictField()

    class Meta:
        model, fields = Preset, ["id", "method", "parameters"]


class BundleSerializer(StrictSerializer):
    file = serializers.FileField()


class RunCreateSerializer(StrictSerializer):
    experiment = IdField()
    version = IdField(required=False, help_text="Its number. The default is the newest.")


class NoteSerializer(StrictSerializer, serializers.ModelSerializer):
    text = serializers.CharField()
    created_by = serializers.StringRelatedField(allow_null=True)

    class Meta:
        model, fields = Note, ["id", "text", "created", "created_by"]
        read_only_fields = ["created"]


class TagSerializer(StrictSerializer):
    name = serializers.CharField()


class MethodQuerySerializer(QuerySerializer):
    task = ChoiceField(TASKS, required=False)


class ComparisonQuerySerializer(QuerySerializer):
    other = IdField(help_text="The id of the second run.")


class FileQuerySerializer(QuerySerializer):
    colour = serializers.CharField(default="", help_text="A column by which to colour a chart.")


class FormatQuerySerializer(QuerySerializer):
    format = ChoiceField(["json", "csv"], default="json", help_text="A CSV is not paginated.")

    def to_internal_value(self, data: dict[str, str]) -> Any:
        return super().to_internal_value({key: value.lower() for key, value in data.items()})


class TagsData(TypedDict):
    tags: list[str]


class DownloadData(TypedDict):
    name: str
    url: str


class HighlightsData(TypedDict):
    highlights: dict[str, float]
    """Positive weights support the answer, negative ones oppose it."""
