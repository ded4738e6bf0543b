"""Collects samples, shows them as they come, and saves them."""
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import TypeVar

Sample = TypeVar("Sample")


def interleave(
    rounds: int, trials: Mapping[str, Callable[[], Sample]]
) -> dict[str, list[Sample]]:
    """Runs each trial once a round, in a turning order, so that noise falls on all alike."""
    names = list(trials)
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    for turn in range(rounds):
        first = turn % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(trials[name]())
    return samples


class Results:
    def __init__(self) -> None:
        self.rows: list[dict[str, object]] = []

    def add(self, measure: str, contender: str, unit: str, samples: Sequence[float]) -> None:
        middle, low, high = median(samples), min(samples), max(samples)
        self.rows.append({"measure": measure, "contender": contender, "unit": unit,
                          "median": round(middle, 4), "min": round(low, 4), "max": round(high, 4),
                          "samples": len(samples)})
        digits = 0 if abs(middle) >= 1000 else 3
        spread = f"  ({low:,.{digits}f} to {high:,.{digits}f})" if len(samples) > 1 else ""
        print(f"  {measure:<38} {contender:<20} {middle:>12,.{digits}f} {unit}{spread}", flush=True)

    def compare(
        self, measure: str, unit: str, samples: Mapping[str, Sequence[float]], peer: str
    ) -> None:
        """Adds each contender's samples, and their ratios to the peer's of the same round."""
        for name, values in samples.items():
            self.add(measure, name, unit, values)
        for name, values in samples.items():
            if name != peer:
                ratios = [value / base for value, base in zip(values, samples[peer])]
                self.add(measure, name, f"of {peer}", ratios)

    def save(self, path: Path, context: Mapping[str, object]) -> None:
        rows = ",\n".join(f"  {json.dumps(row)}" for row in self.rows)
        path.write_text(f'{{"context": {json.dumps(context)},\n "results": [\n{rows}\n]}}\n')
