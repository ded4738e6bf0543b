"""Run "alembic upgrade head", or Base.metadata.create_all(), first."""
import sqlalchemy as sa
from sqlalchemy.orm import Session

from models import Invoice, Order, engine

with Session(engine) as session, session.begin():
    for model in (Order, Invoice):
        for note, count in (("single", 1), ("bulk", 50)):
            rows = [model(note=note) for _ in range(count)]
            session.add_all(rows)
            session.flush()
            for row in rows:
                print(session.scalar(sa.select(model.note).filter_by(id=row.id)), row.id)
