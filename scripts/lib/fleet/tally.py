"""Counts IDs in files of one a line. They need not fit in memory."""
import subprocess
from pathlib import Path
from typing import Sequence


def _count_lines(command: str, files: Sequence[Path]) -> int:
    pipeline = f'LC_ALL=C {command} -- "$@" | wc -l'
    return int(subprocess.check_output(["bash", "-o", "pipefail", "-c", pipeline, "tally", *files]))


def tally(files: Sequence[Path]) -> dict[str, int]:
    ids = _count_lines("cat", files)
    return {"ids": ids, "duplicates": ids - _count_lines("sort --unique", files)}
