"""Measures the daemon as a service: ingest, many actors, many jobs and checkpoints. Use an idle machine."""

import argparse
import dataclasses
import json
import signal
import sys

from .__main__ import describe_machine, verdict
from .service_rows import ROWS, Figure
from .workloads import BenchError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench service", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)} (default: all)")
    parser.add_argument(
        "--size", type=float, default=1, help="a share of the counts and times, for a trial with no verdicts"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, and the table on standard error")
    arguments = parser.parse_args()
    for name in arguments.rows:
        if name not in ROWS:
            parser.error(f'unknown row "{name}"; the rows are {", ".join(ROWS)}')
    if not 0.01 <= arguments.size <= 1:
        parser.error("--size must be from 0.01 to 1")
    return arguments


def format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_figure(figure: Figure) -> str:
    line = f"  {figure.name:<58}{format_number(figure.value):>11} {figure.unit:<3}"
    for words, bound in (("at least", figure.least), ("at most", figure.most)):
        if bound is not None:
            line += f" {words} {format_number(bound)}: {verdict(bool(figure.met))}"
    return line.rstrip()


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # actors would otherwise redial for ever
    table = sys.stderr if arguments.json else sys.stdout
    machine = describe_machine()
    figures = []
    for row in arguments.rows or ROWS:
        print(row, file=table, flush=True)
        for figure in ROWS[row](arguments.size):
            if arguments.size < 1:
                figure = dataclasses.replace(figure, least=None, most=None)
            print(format_figure(figure), file=table, flush=True)
            figures.append({"row": row, **dataclasses.asdict(figure), "met": figure.met})
    load = machine["load_before"]
    print(f"\nmachine: {machine['cpu']}, {machine['cores']} cores, load {load:.1f} before", file=table)
    if arguments.json:
        print(
            json.dumps(
                {"version": 1, "machine": machine, "size": arguments.size, "figures": figures}, indent=2
            )
        )


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
