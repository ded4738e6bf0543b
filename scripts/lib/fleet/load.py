"""A client process for each generator, and the sum of what they saw."""
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Sequence

from .generators import Generator
from .host import Failure


class Load:
    def __init__(self, batch: int, interval: float) -> None:
        call = "next_snowflake()" if batch == 1 else f"next_snowflakes({batch})"
        self._arguments = [call, str(interval)]
        self._clients: list[subprocess.Popen[str]] = []
        self.id_files: list[Path] = []

    def add(self, generators: Sequence[Generator]) -> None:
        """Returns when each has had its first request, which claims its worker number."""
        for generator in generators:
            self.id_files.append(Path(f"{generator.name}.ids"))
            self._clients.append(subprocess.Popen(
                [sys.executable, "-m", "fleet.client", generator.server, *self._arguments,
                 self.id_files[-1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                # Linux shares the processor out by session, and each backend has its own.
                start_new_session=True))
        for client in self._clients[-len(generators):]:
            if not (client.stdout and client.stdout.readline()):
                raise Failure("a client did not start")

    def start(self) -> None:
        for client in self._clients:
            print("go", file=client.stdin, flush=True)

    def stop(self) -> dict[str, Any]:
        for client in self._clients:
            client.terminate()
        outputs = [client.communicate()[0] for client in self._clients]
        if any(client.returncode != 0 for client in self._clients):
            raise Failure("a client broke off")
        counts = [json.loads(output) for output in outputs]
        failures = sum((Counter(count["failures"]) for count in counts), Counter[str]())
        return {"requests": sum(count["requests"] for count in counts),
                "failed_requests": sum(failures.values()),
                "failures": failures,
                "slowest_request_ms": round(max(count["slowest"] for count in counts) * 1000, 1)}
