from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corpus", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]
    operations = [
        migrations.CreateModel(
            "Scope",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=100, unique=True)),
                (
                    "owner",
                    models.ForeignKey(
                        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
                    ),
                ),
                (
                    "group",
                    models.ForeignKey("auth.Group", models.SET_NULL, null=True, related_name="+"),
                ),
            ],
        ),
        *(
            migrations.AddField(
                model,
                "scope",
                models.ForeignKey(
                    "corpus.Scope",
                    models.PROTECT,
                    null=True,
                    editable=False,
                    related_name=related_name,
                ),
            )
            for model, related_name in (("author", "+"), ("genre", "+"), ("corpus", "corpora"))
        ),
        *(
            migrations.AlterField(prefix + model, "name", models.CharField(max_length=500))
            for model in ("author", "alias", "genre")
            for prefix in ("", "historical")
        ),
    ]
