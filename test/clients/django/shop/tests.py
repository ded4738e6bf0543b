"""What "django-admin test" runs, in a database that it creates and flushes."""
from django.test import TestCase, TransactionTestCase

from .models import Invoice, Line, Order


class Keys:
    def test_keys_are_snowflakes(self):
        line = Line.objects.create(invoice=Invoice.objects.create(), order=Order.objects.create())
        line.refresh_from_db()
        self.assertLess(2**53, line.invoice_id)
        self.assertLess(line.invoice_id, line.order_id)


class RolledBack(Keys, TestCase):
    pass


class Flushed(Keys, TransactionTestCase):
    reset_sequences = True


class FlushedAgain(Keys, TransactionTestCase):
    pass
