from django.db import models


class Order(models.Model):
    id = models.BigIntegerField(
        primary_key=True, editable=False, db_default=models.Func(function="next_snowflake"))
    note = models.TextField()


class Invoice(models.Model):
    id = models.BigAutoField(primary_key=True)
    note = models.TextField()


class Line(models.Model):
    """Its table is created after the invoice's key has been widened."""

    invoice = models.ForeignKey(Invoice, on_delete=models.CASCADE)
    order = models.ForeignKey(Order, on_delete=models.CASCADE)
