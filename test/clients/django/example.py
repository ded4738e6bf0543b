"""Run "makemigrations" and "migrate" first."""
import django
from django.apps import apps

django.setup()

for model in (apps.get_model("shop", name) for name in ("Order", "Invoice")):
    single = model(note="single")
    single.save()
    for row in [single, *model.objects.bulk_create(model(note="bulk") for _ in range(50))]:
        print(model.objects.get(pk=row.pk).note, row.pk)
