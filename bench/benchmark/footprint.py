"""What drawing IDs costs in memory and WAL."""
import re
from pathlib import Path

from .loops import loop
from .results import Results
from .setting import IDGEN, Session, Setting


def shared_kilobytes(session: Session) -> float:
    """The dynamic shared memory that the backend has mapped: idgen's and the statistics'."""
    maps = Path(f"/proc/{session.value('SELECT pg_backend_pid()')}/maps").read_text()
    spans = re.findall(r"^(\w+)-(\w+) .*/PostgreSQL\.\d+", maps, re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in spans) / 1024


def measure(setting: Setting, results: Results) -> None:
    session = Session("wide")
    used = "SELECT sum(used_bytes) FROM pg_backend_memory_contexts"
    for sql in (loop(IDGEN.call, 1), used, "SELECT pg_current_wal_insert_lsn() - '0/0'"):
        session.run(sql)
    for calls in (2 * setting.sizes.calls, 20 * setting.sizes.calls):
        start = session.value("SELECT pg_current_wal_insert_lsn()::text")
        seconds = session.seconds(loop(IDGEN.call, calls))
        wal = float(session.value(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
        results.add(f"WAL, {calls:,} IDs", "idgen", "bytes a second", [wal / seconds])
        results.add(f"backend memory, {calls:,} IDs", "idgen", "kB",
                    [float(session.value(used)) / 1024])
        results.add(f"shared memory, {calls:,} IDs", "idgen", "kB", [shared_kilobytes(session)])
