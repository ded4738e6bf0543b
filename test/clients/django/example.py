"""Django: run "django-admin migrate" first, with DJANGO_SETTINGS_MODULE=settings."""
import django
from django.apps import apps

django.setup()
Invoice, Line, Order = (apps.get_model("shop", name) for name in ("Invoice", "Line", "Order"))

for model, label in ((Invoice, "migrated"), (Order, "existing")):
    created = model.objects.create(note=label)
    print(model.objects.get(pk=created.pk).note, created.pk)

    for created in model.objects.bulk_create(model(note=f"{label}_bulk") for _ in range(3)):
        print(model.objects.get(pk=created.pk).note, created.pk)

line = Line.objects.create(invoice=Invoice.objects.create(note="referenced"))
line.refresh_from_db()
print(line.invoice.note, line.invoice_id)
