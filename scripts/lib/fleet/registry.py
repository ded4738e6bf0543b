"""Three etcd members, and a registry of three Patroni nodes with the shipped configuration."""
import json
import shutil
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Optional

import psutil

from .host import (LOOPBACK, PASSFILE, PASSWORD, Daemon, address, query, reserve_port, run,
                   superuser_at, wait_until)
from .proxy import Proxy

EXAMPLES = Path("patroni")
MEMBERS = (1, 2, 3)
# The hardest order for a keeper: the next leader comes last, behind the one that will be lost.
ROLES = ["replica", "leader", "sync_standby"]


def get_json(port: int, path: str) -> Any:
    """Empty while the server does not answer."""
    with suppress(OSError, HTTPException, ValueError):
        with closing(HTTPConnection(LOOPBACK, port, timeout=10)) as connection:
            connection.request("GET", path)
            return json.load(connection.getresponse())
    return {}


class Etcd:
    def __init__(self) -> None:
        self.ports = [reserve_port() for _ in MEMBERS]
        peers = {f"etcd{number}": f"http://{address(reserve_port())}" for number in MEMBERS}
        cluster = ",".join(f"{name}={url}" for name, url in peers.items())
        self.daemons = [
            Daemon(name, "etcd", f"--name={name}", f"--data-dir={name}",
                   f"--listen-peer-urls={url}", f"--initial-advertise-peer-urls={url}",
                   f"--listen-client-urls=http://{address(port)}",
                   f"--advertise-client-urls=http://{address(port)}",
                   f"--initial-cluster={cluster}",
                   # The members share a busy machine.
                   "--heartbeat-interval=250", "--election-timeout=2500")
            for (name, url), port in zip(peers.items(), self.ports)]

    def is_healthy(self) -> bool:
        return all(get_json(port, "/health").get("health") == "true" for port in self.ports)


class Node:
    """Its peers reach it, and it reaches etcd, only through its cable."""

    def __init__(self, name: str, etcd: Etcd, lease: int) -> None:
        self.name = name
        self.cable = Proxy()
        self.port, self.api_port = reserve_port(), reserve_port()
        self.relayed_port = self.cable.relay(self.port)
        self._home = Path(name).absolute()
        self._home.mkdir()
        shutil.copy(EXAMPLES / "cluster.yml", self._home)
        (self._home / "node.yml").write_text(json.dumps(self._own_settings(etcd, lease)))
        self.daemon = Daemon(name, "patroni", str(self._home))

    def _own_settings(self, etcd: Etcd, lease: int) -> dict[str, Any]:
        return {
            "name": self.name,
            "etcd3": {"hosts": [address(self.cable.relay(port)) for port in etcd.ports],
                      "use_proxies": True},
            "restapi": {"listen": address(self.api_port),
                        "connect_address": address(self.cable.relay(self.api_port)),
                        "authentication": {"username": "patroni", "password": PASSWORD}},
            # A watchdog would reset the whole machine when the leader is killed.
            "watchdog": {"mode": "off"},
            "postgresql": {
                "listen": address(self.port),
                "connect_address": address(self.relayed_port),
                "data_dir": str(self._home / "data"),
                "pgpass": str(self._home / "pgpass"),
                "authentication": {
                    "superuser": {"username": "postgres", "password": PASSWORD},
                    "replication": {"username": "replicator", "password": PASSWORD}},
                "basebackup": [{"checkpoint": "fast"}, "no-sync"],
                "parameters": {
                    "idgen.lease_ttl": f"{lease}s",
                    "shared_buffers": "16MB",
                    "unix_socket_directories": str(self._home),
                    # A killed server would leave its files in /dev/shm.
                    "dynamic_shared_memory_type": "mmap"}}}

    def is_primary(self) -> bool:
        return query(superuser_at(self.port), "SELECT pg_is_in_recovery()") == [(False,)]

    def lease_ends(self) -> dict[int, float]:
        """The Unix time up to which each worker number is granted."""
        rows = query(superuser_at(self.port, "registry"),
                     "SELECT worker, extract(epoch FROM valid_until)::float8 FROM idgen.lease")
        return {worker: end for worker, end in rows}

    def kill(self) -> None:
        """Patroni and PostgreSQL at once, so that neither hands over."""
        lock_file = (self._home / "data" / "postmaster.pid").read_text().splitlines()
        postmaster = psutil.Process(int(lock_file[0]))
        self.daemon.kill()
        postmaster.suspend()
        for process in [*postmaster.children(), postmaster]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run("ipcrm", "--shmem-id", lock_file[6].split()[1])


class Registry:
    def __init__(self, lease: int) -> None:
        self._etcd = Etcd()
        wait_until("etcd is healthy", self._etcd.is_healthy)
        self.nodes = [Node(f"registry{number}", self._etcd, lease) for number in MEMBERS]

    def create_database(self) -> None:
        leader = self.await_redundancy()
        run("psql", "-X", "-v", "ON_ERROR_STOP=1", superuser_at(leader.port),
            given=(EXAMPLES / "registry.sql").read_text()
            + f"ALTER ROLE idgen_keeper PASSWORD '{PASSWORD}';")

    def await_redundancy(self) -> Node:
        """Returns the leader, once it could be lost."""
        return wait_until("the registry has a leader and two standbys", self._sort_by_role)

    def _sort_by_role(self) -> Optional[Node]:
        members = get_json(self.nodes[0].api_port, "/cluster").get("members", [])
        roles = {m["name"]: m["role"] for m in members if m["state"] in ("running", "streaming")}
        if sorted(roles.values()) != sorted(ROLES):
            return None
        self.nodes.sort(key=lambda node: ROLES.index(roles[node.name]))
        return self.primary()

    def primary(self, other_than: Optional[Node] = None) -> Optional[Node]:
        return next((n for n in self.nodes if n is not other_than and n.is_primary()), None)

    def connection_string(self, through_cables: bool) -> str:
        hosts = ",".join(LOOPBACK for _ in self.nodes)
        ports = ",".join(str(n.relayed_port if through_cables else n.port) for n in self.nodes)
        return f"host={hosts} port={ports} dbname=registry user=idgen_keeper passfile={PASSFILE}"

    def stop(self) -> None:
        """Leaves PostgreSQL to the calling script, with no Patroni to start it again."""
        for daemon in [node.daemon for node in self.nodes] + self._etcd.daemons:
            daemon.kill()
