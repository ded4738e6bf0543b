from alembic import context

from models import Base, engine


def include_name(name, type_, parent_names):
    return (type_, name) != ("schema", "idgen")


with engine.connect() as connection:
    context.configure(
        connection=connection, target_metadata=Base.metadata, compare_server_default=True,
        include_schemas=True, include_name=include_name)
    with context.begin_transaction():
        context.run_migrations()
