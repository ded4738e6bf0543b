import os
from contextlib import suppress
from random import uniform
from socket import gethostname
from threading import Event, Lock, Thread

from ._errors import Error
from ._generator import Generator
from ._layout import Layout
from ._registry import Lease, Registry, nonce, now_ms

RETRY_S = 0.25
LONGEST_PAUSE_S = 5
RELEASE_TIMEOUT_S = 3


class Keeper:
    """Keeps one process's generator supplied with a lease, on a thread that ends with it."""

    def __init__(self, registry: Registry, layout: Layout) -> None:
        self.generator = Generator(layout)
        self.has_tried = Event()  # each host has had one try, or one has granted a lease
        self.has_leased = False
        self._registry = registry
        self._token, self._attempt = nonce(), nonce()
        self._lease: Lease | None = None
        self._used_until = 0
        self._stopped = Event()
        self._lock = Lock()  # so that nothing is granted once it is closed
        self._thread = Thread(target=self._run, name="idgen", daemon=True)

    def start(self) -> None:
        with self._lock:
            if not self._thread.ident:
                self._thread.start()

    def close(self) -> None:
        with self._lock:
            self._used_until = self.generator.revoke(Error("08003", "the generator is closed"))
            self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(RELEASE_TIMEOUT_S)

    def _run(self) -> None:
        pause, failures = 0.0, 0
        while not self._stopped.wait(pause):
            try:
                lease = self._extend()
                pause = min(max(lease.valid_until - now_ms(), 0) / 4000, LONGEST_PAUSE_S)
                self.has_leased = True
            except Error as error:
                self._fail(error)
                failures += 1
                pause = uniform(RETRY_S, 2 * RETRY_S) if self.has_tried.is_set() else 0
            except (OSError, RuntimeError) as error:  # no file or thread to spare
                self._fail(Error("SF005", f"no lease from the database: {error}"))
                failures, pause = failures + 1, RETRY_S
            if self.has_leased or failures >= len(self._registry.hosts):
                self.has_tried.set()

        self.has_tried.set()
        # A lease that is not given back simply runs out.
        with suppress(Error):
            if self._lease:
                self._registry.release(self._token, self._lease, self._used_until)
        self._registry.disconnect()

    def _extend(self) -> Lease:
        """Token and attempt stay until an answer counts, so that a repeat gets the same lease."""
        if self._lease:
            lease = self._registry.renew(self._token, self._lease, self._attempt)
        else:
            holder = f"{gethostname()[:50]}/python/{os.getpid()}"
            lease = self._registry.claim(self._token, self.generator.layout.text, holder)
            # The registry's clock may be ahead, and next() would take that for a step back.
            self._stopped.wait(min((lease.valid_from - now_ms()) / 1000, LONGEST_PAUSE_S))
        self._lease, self._attempt = lease, nonce()
        self._registry.answer_timeout_s = min(max((lease.valid_until - now_ms()) / 3000, 3), 20)
        with self._lock:
            if not self._stopped.is_set():
                self.generator.grant(lease)
        return lease

    def _fail(self, error: Error) -> None:
        with self._lock:
            if self._stopped.is_set():
                return
            if error.sqlstate == "SF010":
                self.generator.revoke(error)
                self._lease, self._token = None, nonce()
            # While each host has its first try, an answer says more than the silence of another.
            elif self.has_tried.is_set() or self.generator.failure.sqlstate == "SF005":
                self.generator.failure = error
