"""Make the inputs in a temporary folder, take every measure, and print them as a Markdown table."""

import json
import os
import platform
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import workload
from benchmarks.processes import Command, in_turns, measure, size

HERE = Path(__file__).parent
REPEATS = 5
MILLION = 1_000_000
SPIKES = range(5_000, MILLION, 10_007)

Row = tuple[str, str, str, bool]


def build(runs: Path) -> Callable[[int], Command]:
    return lambda turn: ["-m", "generator", "build", runs, "-o", site_of(runs, turn)]


def site_of(runs: Path, turn: int = 0) -> Path:
    return runs.with_name(f"{runs.name}-site-{turn}")


def floor(runs: Path) -> Callable[[int], Command]:
    return lambda _: [HERE / "floor.py", runs]


def example_site(folder: Path) -> Iterator[Row]:
    def ours(turn: int) -> Command:
        return ["-m", "generator", "build", "-c", HERE.parent / "site_config.yaml", "-o", folder / f"example-{turn}"]

    measure(ours(-1))  # fills the cache
    own, altair = in_turns(REPEATS, ours, lambda _: ["-c", "import altair"])
    ratio = own.seconds / altair.seconds
    yield "The example site, against `import altair`", f"{ratio:.2f}× ({own.seconds:.2f} s)", "at most 3×", ratio <= 3


def many_runs(folder: Path) -> Iterator[Row]:
    thousand = workload.write_runs(folder / "1000", 1_000)
    own, bare = in_turns(REPEATS, build(thousand), floor(thousand))
    ratio, each = own.seconds / bare.seconds, size(site_of(thousand)) / 1e6
    yield "1,000 runs, against the floor", f"{ratio:.2f}× ({own.seconds:.1f} s)", "at most 1.5×", ratio <= 1.5
    yield "Output for each run, with every point", f"{each:.0f} kB", "under 150 kB", each < 150

    large = in_turns(1, build(workload.write_runs(folder / "10000", 10_000, thousand)))[0]
    ratio = large.seconds / own.seconds
    yield "10,000 runs, against 1,000", f"{ratio:.1f}× ({large.seconds:.0f} s)", "at most 11×", ratio <= 11
    yield "10,000 runs, the largest process", f"{large.megabytes:.0f} MB", "at most 400 MB", large.megabytes <= 400

    hundred = workload.write_runs(folder / "100", 100, thousand)
    own, plain = in_turns(3, build(hundred), lambda turn: [HERE / "baseline.py", hundred, folder / f"plain-{turn}"])
    ratio, smaller = plain.seconds / own.seconds, size(folder / "plain-0") / size(site_of(hundred))
    yield (
        "100 runs, against a plain Altair script",
        f"{ratio:.1f}× faster ({own.seconds:.1f} s)",
        "5× faster",
        ratio >= 5,
    )
    yield (
        "100 runs, bytes against that script",
        f"1/{smaller:.1f} ({size(site_of(hundred)) / 1e6:.1f} MB)",
        "1/6",
        smaller >= 6,
    )


def write_long_run(run: Path) -> None:
    workload.write_state(run, workload.make_state(0, MILLION, SPIKES))


def long_run(folder: Path) -> Iterator[Row]:
    run = folder / "million"
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts at its parent's, so this one must stay small
        pool.submit(write_long_run, run).result()
    own, bare = in_turns(3, build(run), floor(run))
    ratio, page = own.seconds / bare.seconds, site_of(run) / "runs" / run.name
    data = json.loads((page / "data.js").read_text().partition("(")[2].removesuffix(");\n"))
    pairs = data["steps"][data["series"]["loss"]["steps"]]
    kept = np.isin((np.array(SPIKES) + 1) * workload.LOGGING_STEPS, np.repeat(pairs[::2], pairs[1::2]).cumsum()).sum()
    yield "A million rows, against the floor", f"{ratio:.2f}× ({own.seconds:.1f} s)", "at most 1.5×", ratio <= 1.5
    yield "A million rows, memory", f"{own.megabytes:.0f} MB", "under 1 GB", own.megabytes < 1000
    yield "A million rows, the page and its data", f"{size(page) / 1e3:.0f} kB", "under 1 MB", size(page) < 1e6
    yield "A million rows, spikes kept", f"{kept} of {len(SPIKES)}", "all", kept == len(SPIKES)


def pages(folder: Path) -> Iterator[Row]:
    from benchmarks.browser import browser_times

    for name, time, target in browser_times(site_of(folder / "1000")):
        yield name, f"{time:.0f} ms", f"{target:,} ms", time <= target


def main() -> None:
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    with TemporaryDirectory(prefix="trainer-report-benchmark-") as folder:
        for part in (example_site, many_runs, long_run, pages):
            for name, result, target, met in part(Path(folder)):
                print(f"| {name} | {result} | {target} | {'yes' if met else 'NO'} |", flush=True)


if __name__ == "__main__":
    main()
