"""Takes the registry's leader away, and follows the generators to the next."""
import time
from typing import Any, Optional, Sequence

from .generators import Generator
from .host import wait_until
from .registry import Node, Registry
from .report import say


class Failover:
    def __init__(self, registry: Registry, generators: Sequence[Generator], lease: int) -> None:
        self._registry = registry
        self._generators = generators
        self._lease = lease
        self._old = registry.await_redundancy()
        self._old_grants_end = 0.0
        self._lost_grants: set[Generator] = set()

    def run(self, fault: str) -> dict[str, Any]:
        if fault == "kill":
            self._old.kill()
            say(f"Killed the leader, {self._old.name}")
        else:
            self._old.cable.set_mode("hang")
            say(f"Cut off the leader, {self._old.name}")
        began = time.monotonic()
        self._old_grants_end = time.time() + self._lease

        new = wait_until("the registry has a new leader", self._new_leader)
        promoted = time.monotonic() - began
        say(f"{new.name} leads after {promoted:.0f} s")
        waiting = list(self._generators)
        wait_until("every generator has renewed", lambda: self._strike_renewed(waiting, new))
        renewed = time.monotonic() - began
        say(f"Every generator has renewed there after {renewed:.0f} s")
        return {"old_leader": self._old.name,
                "new_leader": new.name,
                "promoted_after_seconds": round(promoted, 1),
                "renewed_after_seconds": round(renewed, 1),
                "lost_grants": len(self._lost_grants)}

    def _new_leader(self) -> Optional[Node]:
        # A grant made after the fault, and seen before any promotion, has reached no standby.
        granted = {generator for generator in self._generators
                   if (lease := generator.lease()) and lease.end > self._old_grants_end}
        new = self._registry.primary(other_than=self._old)
        if new is None:
            self._lost_grants |= granted
        return new

    def _strike_renewed(self, waiting: list[Generator], leader: Node) -> bool:
        """Removes those that hold a new grant which the leader knows. True when none is left."""
        leases = {generator: generator.lease() for generator in waiting}
        known = leader.lease_ends()
        for generator, lease in leases.items():
            if lease and self._old_grants_end < lease.end <= known.get(lease.worker, 0):
                waiting.remove(generator)
        return not waiting
