"""What SQLAlchemy reflects, and whether Alembic sees a difference from a bigint model."""
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from models import Base, Invoice, engine

orders = Invoice.__table__.to_metadata(Base.metadata, name="orders")

with engine.connect() as connection:
    options = {"compare_type": True, "compare_server_default": True}
    context = MigrationContext.configure(connection, opts=options)
    print("differences", len(compare_metadata(context, Base.metadata)))
    print("array", type(connection.scalar(sa.select(sa.func.array_agg(orders.c.id)))[0]).__name__)

    connection.execute(sa.text("CREATE TABLE carts AS SELECT id, ARRAY[id] AS ids FROM orders"))
    for column in sa.inspect(connection).get_columns("carts"):
        print(column["name"], type(column["type"]).__name__)
