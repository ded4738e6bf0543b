"""What Django makes of an array of the key's own type."""
import django
from django.apps import apps
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import BigIntegerField
from django.db.models.functions import Cast

django.setup()
orders = apps.get_model("shop", "Order").objects

for label, key in (("array", "id"), ("cast_array", Cast("id", BigIntegerField()))):
    print(label, type(orders.aggregate(ids=ArrayAgg(key))["ids"]).__name__)
