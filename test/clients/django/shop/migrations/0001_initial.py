"""The application before it met idgen."""
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel("Invoice", [
            ("id", models.AutoField(primary_key=True, serialize=False)),
            ("note", models.TextField()),
        ]),
    ]
