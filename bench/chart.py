#!/usr/bin/python3
"""Usage: bench/chart.py RESULTS.json > CHART.svg

Draws the cost of a call for each contender, with its spread, on a logarithmic scale.
"""
import json
import math
import sys
from pathlib import Path

LEFT, WIDTH, ROW, TOP = 150, 480, 26, 40
DECADES = 4  # from 10 ns


def x_of(nanoseconds: float) -> int:
    return round(LEFT + WIDTH * (math.log10(max(nanoseconds, 10)) - 1) / DECADES)


def chart(path: Path) -> str:
    rows = sorted((row for row in json.loads(path.read_text())["results"]
                   if row["measure"] == "cost of a call" and row["unit"] == "ns"),
                  key=lambda row: float(row["median"]))
    bottom = TOP + ROW * len(rows)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 40}" '
             f'height="{bottom + 30}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             '<text x="10" y="22" font-weight="bold">Nanoseconds for one call, net of the loop: '
             'median and range</text>']
    for power in range(1, DECADES + 2):
        x = x_of(10**power)
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/>'
                     f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{10**power:,}</text>')
    for number, row in enumerate(rows):
        y = TOP + ROW * number + ROW // 2
        colour = "#c2410c" if row["contender"].startswith("idgen") else "#475569"
        parts.append(
            f'<text x="{LEFT - 10}" y="{y + 4}" text-anchor="end">{row["contender"]}</text>'
            f'<path d="M{x_of(row["min"])} {y}H{x_of(row["max"])}" stroke="{colour}"/>'
            f'<circle cx="{x_of(row["median"])}" cy="{y}" r="4" fill="{colour}"/>'
            f'<text x="{x_of(row["max"]) + 10}" y="{y + 4}">{row["median"]:,.0f}</text>')
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(chart(Path(sys.argv[1])))
