from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("corpus", "0003_assign_scopes")]
    operations = [
        *(
            migrations.AlterField(
                model,
                "scope",
                models.ForeignKey(
                    "corpus.Scope", models.PROTECT, editable=False, related_name=related_name
                ),
            )
            for model, related_name in (("author", "+"), ("genre", "+"), ("corpus", "corpora"))
        ),
        migrations.AddConstraint(
            "author", models.UniqueConstraint("scope", "name", name="unique_author_name")
        ),
        migrations.AddConstraint(
            "genre", models.UniqueConstraint("scope", "name", name="unique_genre_name")
        ),
        migrations.AddConstraint(
            "alias", models.UniqueConstraint(fields=["author", "name"], name="unique_alias_name")
        ),
    ]
