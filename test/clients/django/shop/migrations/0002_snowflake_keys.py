from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("shop", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "SELECT idgen.adopt('shop_invoice', 'id')",
            reverse_sql="SELECT idgen.unadopt('shop_invoice', 'id')",
        ),
    ]
