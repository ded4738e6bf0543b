"""What Django makes of an array of the key's own type, and of the field that inspectdb writes."""
import django
from django.apps import apps
from django.contrib.postgres.aggregates import ArrayAgg
from django.db import IntegrityError
from django.db.models import BigIntegerField, Model, TextField
from django.db.models.functions import Cast

django.setup()
orders = apps.get_model("shop", "Order").objects

for label, key in (("array", "id"), ("cast_array", Cast("id", BigIntegerField()))):
    print(label, type(orders.aggregate(ids=ArrayAgg(key))["ids"]).__name__)


class Inspected(Model):
    id = BigIntegerField(primary_key=True)
    note = TextField()

    class Meta:
        app_label = "shop"
        db_table = "orders"


try:
    Inspected.objects.create(note="inspected")
except IntegrityError as error:
    print("inspected", type(error.__cause__).__name__)
