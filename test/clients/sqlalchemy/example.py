"""SQLAlchemy: run "alembic upgrade head" first."""
import sqlalchemy as sa
from sqlalchemy.orm import Session

from models import Invoice, engine

with Session(engine) as session, session.begin():
    for note, count in (("model", 1), ("bulk", 3)):
        invoices = [Invoice(note=note) for _ in range(count)]
        session.add_all(invoices)
        session.flush()
        for invoice in invoices:
            print(session.scalar(sa.select(Invoice.note).filter_by(id=invoice.id)), invoice.id)

orders = sa.Table("orders", sa.MetaData(), autoload_with=engine)
with engine.begin() as connection:
    (key,) = connection.execute(orders.insert().values(note="reflected")).inserted_primary_key
    print(connection.scalar(sa.select(orders.c.note).where(orders.c.id == key)), key)
