from django.db import migrations, models


def key():
    return models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel("Invoice", [("id", key()), ("note", models.TextField())]),
        migrations.CreateModel("Line", [
            ("id", key()),
            ("invoice", models.ForeignKey("shop.Invoice", on_delete=models.CASCADE)),
        ]),
        migrations.CreateModel(
            "Order",
            [("id", models.BigAutoField(primary_key=True, serialize=False)),
             ("note", models.TextField())],
            options={"db_table": "orders", "managed": False},
        ),
    ]
