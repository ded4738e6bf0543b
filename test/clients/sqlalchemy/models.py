import sqlalchemy as sa
from sqlalchemy.orm import declarative_base

Base = declarative_base()
engine = sa.create_engine("postgresql://")  # as the PG* environment variables say


class Invoice(Base):
    __tablename__ = "invoices"

    id = sa.Column(sa.BigInteger, primary_key=True, server_default=sa.text("next_snowflake()"))
    note = sa.Column(sa.Text, nullable=False)
