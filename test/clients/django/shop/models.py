"""The models are ordinary: Django reads a BigAutoField back with RETURNING, whatever fills it."""
from django.db import models


class Invoice(models.Model):
    note = models.TextField()


class Line(models.Model):
    invoice = models.ForeignKey(Invoice, on_delete=models.CASCADE)


class Order(models.Model):
    """A table that Django did not make. inspectdb wrote BigIntegerField, which inserts NULL."""

    id = models.BigAutoField(primary_key=True)
    note = models.TextField()

    class Meta:
        managed = False
        db_table = "orders"
