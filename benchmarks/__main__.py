"""Take the measures on inputs made in a temporary folder, and print them as a Markdown table."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import results
from benchmarks.commands import examples_command
from benchmarks.parts import builds, limits, merging, pages, predictions, printed, records, serving, start_up, trackers
from benchmarks.processes import measure
from benchmarks.row import Row

Part = Callable[[Path], Iterator[Row]]

# Each part makes the inputs that it needs in the folder that it is given, so any can run alone.
PARTS: dict[str, Part] = {
    "start-up": start_up.one_run,
    "examples": builds.example_site,
    "100-runs": builds.hundred_runs,
    "1000-runs": builds.thousand_runs,
    "10000-runs": builds.ten_thousand_runs,
    "merging": merging.runs_with_logs,
    "archive": builds.archived_runs,
    "long-run": builds.long_run,
    "events": records.event_runs,
    "console": records.long_console_log,
    "printed": printed.printed_logs,
    "trackers": trackers.tracker_stores,
    "limits": limits.large_files,
    "serve": serving.idle_and_live,
    "predictions": predictions.million_predictions,
    "pairing": predictions.paired_runs,
    "data-files": records.data_files,
    "pages": pages.large_site,
    "grid": pages.grid,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python run.py benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--save", action="store_true", help="also write the table into docs/performance.md")
    parser.add_argument(
        "--at-limits", action="store_true", help="give `limits` files at the readers' size limits, of up to 1 GB"
    )
    options = parser.parse_args()

    for name in options.parts:
        if name not in PARTS:
            parser.error(f"there is no part `{name}`; choose from {', '.join(PARTS)}")
    if options.save and options.parts:
        parser.error("--save replaces the whole table, so it takes no PART")
    return options


def table_lines(parts: list[Part], folder: Path) -> Iterator[str]:
    """The heading, and then each row as soon as it is measured."""
    yield results.heading()
    # A first build fills the caches: the Vega runtime, and compiled Python and templates.
    measure(examples_command(folder / "first-build")(0))
    for part in parts:
        for row in part(folder):
            yield row.markdown()


def main() -> None:
    options = parse_options()
    parts = {name: part for name, part in PARTS.items() if name in options.parts or not options.parts}
    if options.at_limits and "limits" in parts:
        parts["limits"] = partial(limits.large_files, most_bytes=limits.LARGEST_BYTES)
    lines = []
    with TemporaryDirectory(prefix="trainer-report-benchmark-") as folder:
        for line in table_lines(list(parts.values()), Path(folder)):
            print(line, flush=True)
            lines.append(line)
    if options.save:
        results.save("\n".join(lines))


if __name__ == "__main__":
    main()
