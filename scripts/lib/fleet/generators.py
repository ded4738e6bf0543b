"""The servers that issue IDs. The calling script has started them, each in a folder of its name."""
from pathlib import Path
from typing import NamedTuple, Optional

from .host import query, run


class Lease(NamedTuple):
    worker: int
    end: float  # Unix time, never later than the true one


class Generator:
    def __init__(self, name: str, registry: str) -> None:
        self.name = name
        self.server = f"host='{Path(name).absolute()}' port=5432 user=postgres dbname=postgres"
        run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-v", f"registry={registry}", self.server,
            given="""
            CREATE EXTENSION idgen;
            LOAD 'idgen';
            ALTER SYSTEM SET idgen.registry = :'registry';
            SELECT pg_reload_conf();""")

    def has_joined(self) -> bool:
        return bool(query(self.server, "SELECT 1 FROM idgen.status WHERE lease_source <> 'local'"))

    def lease(self) -> Optional[Lease]:
        rows = query(self.server, """
            SELECT worker, extract(epoch FROM now() + lease_time_left)::float8 - 0.001
            FROM idgen.status WHERE lease_time_left > '0'""")
        return Lease(*rows[0]) if rows else None
