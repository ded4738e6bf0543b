"""Progress goes to standard error, and the result to standard output."""
import sys
from typing import Any


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def is_flawless(result: dict[str, Any]) -> bool:
    lost_grants = result["failover"] and result["failover"]["lost_grants"]
    return not (result["failed_requests"] or result["duplicates"] or lost_grants)


def as_text(result: dict[str, Any]) -> str:
    def with_rate(count: str) -> str:
        return f"{result[count]:,} ({result[f'{count}_per_second']:,} a second)"

    causes = "".join(f"; {cause}: {count:,}" for cause, count in result["failures"].items())
    lines = {
        "Load": f"{result['seconds']} s, {result['batch']:,} IDs a request",
        "Worker numbers": " ".join(map(str, result["workers"])),
        "IDs issued": with_rate("ids"),
        "Requests made": with_rate("requests"),
        "Requests failed": f"{result['failed_requests']:,}{causes}",
        "Slowest request": f"{result['slowest_request_ms']} ms",
        "Duplicates": f"{result['duplicates']:,}",
    }
    if result["failover"]:
        lines["Grants lost"] = str(result["failover"]["lost_grants"])
    return "\n".join(f"{name:<17}{value}" for name, value in lines.items())
