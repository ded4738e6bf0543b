"""Adopt the invoices."""
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade():
    op.execute("CREATE EXTENSION IF NOT EXISTS idgen")
    op.execute("SELECT idgen.adopt('invoices', 'id', widen => true)")


def downgrade():
    op.execute("SELECT idgen.unadopt('invoices', 'id')")
