from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0002_idgen")]

    operations = [
        migrations.RunSQL(
            "SELECT idgen.adopt('shop_invoice', 'id', widen => true)",
            reverse_sql="SELECT idgen.unadopt('shop_invoice', 'id')",
            state_operations=[
                migrations.AlterField(
                    "Invoice", "id", models.BigAutoField(primary_key=True, serialize=False)),
            ],
        ),
    ]
