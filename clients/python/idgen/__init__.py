"""Snowflake IDs under a worker number that is leased from a PostgreSQL database."""
import os
from os import getpid
from weakref import WeakSet

from ._errors import Error
from ._keeper import Keeper
from ._layout import Decoded, Layout
from ._registry import Registry

__all__ = ["Decoded", "Error", "Ids", "connect"]


class _Process:
    """What belongs to one process. A child uses nothing of its parent's, not even a lock."""

    def __init__(self, registry: Registry, layout: Layout) -> None:
        self.pid = getpid()
        self.keeper = Keeper(registry, layout)
        self.next = self.keeper.generator.next
        self.children: dict[int, _Process] = {}  # filled only in a child's copy of this

    def lease(self) -> None:
        self.keeper.start()
        self.keeper.has_tried.wait()


class Ids:
    """Safe across threads, and across fork(): a child's first ID waits for a lease of its own."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._closed = False
        registry = Registry(url)
        self._layout = _layout_of(registry)
        self._process = _Process(registry, self._layout)
        self._process.lease()
        if not self._process.keeper.has_leased:
            failure = self._process.keeper.generator.failure
            self.close()
            raise failure
        _instances.add(self)

    def next(self) -> int:
        """A new ID, greater than all that this object has made in this process."""
        process = self._process
        if process.pid != getpid():
            process = self._move_to_child(process)
        return process.next()

    def decode(self, id: int | str) -> Decoded | None:
        """The fields of an ID, or None for a key that holds no time."""
        return self._layout.decode(int(id) if isinstance(id, str) else id)

    def close(self) -> None:
        """Stops, and gives this process's worker number back."""
        self._closed = True
        for process in (self._process, *self._process.children.values()):
            if process.pid == getpid():
                process.keeper.close()

    def __enter__(self) -> "Ids":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _move_to_child(self, parent: _Process) -> _Process:
        if self._closed:
            raise Error("08003", "the generator is closed")
        # Several threads may come here at once, and setdefault() lets one of them win.
        child = parent.children.setdefault(getpid(), _Process(Registry(self._url), self._layout))
        child.lease()
        self._process = child
        return child


def connect(url: str) -> Ids:
    """Leases a worker number from the database at that URL, which may name several hosts."""
    return Ids(url)


def _layout_of(registry: Registry) -> Layout:
    errors = []
    for _ in registry.hosts:
        try:
            return Layout(registry.layout())
        except Error as error:
            errors.append(error)
    raise min(errors, key=lambda error: error.sqlstate == "SF005")


def _forget_pids() -> None:
    """A descendant can come to have the same process ID. A fork from C does not call this."""
    for ids in _instances:
        ids._process.pid = 0
        ids._process.children.clear()


_instances: WeakSet[Ids] = WeakSet()
if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_forget_pids)
