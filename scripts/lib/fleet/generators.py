"""The servers that issue IDs. All are copies of one disk, so only the registry tells them apart."""
import shutil
from pathlib import Path
from typing import NamedTuple, Optional

from .host import LOOPBACK, PASSWORD, Daemon, query, reserve_port, run, superuser_at

TEMPLATE = "template"


class Lease(NamedTuple):
    worker: int
    end: float  # Unix time, never later than the true one


def create_template() -> None:
    Path("password").write_text(PASSWORD)
    run("initdb", f"--pgdata={TEMPLATE}", "--username=postgres", "--auth=scram-sha-256",
        "--pwfile=password", "--no-sync", "--encoding=UTF8", "--no-locale", "--wal-segsize=1")
    run("postgres", "--single", "-D", TEMPLATE, "-c", "exit_on_error=on", "postgres",
        given="CREATE EXTENSION idgen")


class Generator:
    def __init__(self, name: str, registry: str, lease: int) -> None:
        self.name = name
        port = reserve_port()
        self.server = superuser_at(port)
        shutil.copytree(TEMPLATE, name)
        with Path(name, "postgresql.conf").open("a") as settings:
            settings.write(f"""
                cluster_name = '{name}'
                listen_addresses = '{LOOPBACK}'
                port = {port}
                unix_socket_directories = ''
                max_connections = 10
                shared_buffers = 16MB
                idgen.registry = '{registry}'
                idgen.lease_ttl = {lease}s
                """)
        Daemon(name, "postgres", "-D", name)

    def is_up(self) -> bool:
        return bool(query(self.server, "SELECT 1"))

    def lease(self) -> Optional[Lease]:
        rows = query(self.server, """
            SELECT worker, extract(epoch FROM now() + lease_time_left)::float8 - 0.001
            FROM idgen.status WHERE lease_time_left > '0'""")
        return Lease(*rows[0]) if rows else None
