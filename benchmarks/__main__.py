"""Run benchmarks beside their peers and print Markdown tables. Without a name, list them."""

import argparse
import json
import sys
from typing import Any

from benchmarks.harness import BenchmarkError, report, runner


def keyword(text: str) -> tuple[str, Any]:
    """Read ``KEY=VALUE``, where the value is JSON or else plain text."""
    key, value = text.split("=", 1)
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument(
        "--case",
        action="append",
        default=[],
        metavar="VALUE",
        help="run only the cases that have this value, such as m4_hourly; may be repeated",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=keyword,
        metavar="KEY=VALUE",
        help="add a keyword to each case, such as preset=fast for the main job; may be repeated",
    )
    parser.add_argument("--no-peers", action="store_true", help="run forepanel alone")
    arguments = parser.parse_args()

    try:
        if not arguments.names:
            for name in runner.names():
                print(f"{name:<24}{runner.load(name).summary}")
        for benchmark in [runner.load(name) for name in arguments.names]:
            results = runner.run(
                benchmark, arguments.case, peers=not arguments.no_peers, changes=dict(arguments.set)
            )
            table = (benchmark.table or report.markdown)(results)
            print(f"{benchmark.summary}\n\n{table}\n", flush=True)
    except BenchmarkError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
