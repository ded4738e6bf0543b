import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

engine = sa.create_engine("postgresql+psycopg://")  # as the PG* environment variables say


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"

    id: Mapped[int] = mapped_column(
        sa.BigInteger, primary_key=True, server_default=sa.text("next_snowflake()"))
    note: Mapped[str] = mapped_column(sa.Text)


class Invoice(Base):
    __tablename__ = "invoices"

    id: Mapped[int] = mapped_column(
        sa.BigInteger, primary_key=True, server_default=sa.text("next_snowflake()"))
    note: Mapped[str] = mapped_column(sa.Text)


sa.event.listen(Base.metadata, "before_create", sa.DDL("CREATE EXTENSION IF NOT EXISTS idgen"))
