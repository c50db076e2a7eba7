"""The time, memory and output of builds from `trainer_state.json` files, each against its target."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.commands import (
    FLOORS,
    TURNS,
    TURNS_IF_QUICK,
    TURNS_IF_SLOW,
    build_command,
    examples_command,
    floor_command,
    site_of,
)
from benchmarks.inputs import states
from benchmarks.processes import Command, in_turns, size
from benchmarks.row import Row, limit_row, ratio_row

MILLION = 1_000_000
SPIKE_ROWS = range(5_000, MILLION, 10_007)

TIMES_FASTER_THAN_SCRIPT = 7
TIMES_SMALLER_THAN_SCRIPT = 6


def example_site(folder: Path) -> Iterator[Row]:
    def import_altair(_turn: int) -> Command:
        return ["-c", "import altair"]

    build, importing = in_turns(TURNS_IF_QUICK, examples_command(folder / "examples"), import_altair)
    ratio = build.seconds / importing.seconds
    yield ratio_row("The example site, against `import altair`", ratio, f"{build.seconds:.2f} s", at_most=3)


def hundred_runs(folder: Path) -> Iterator[Row]:
    runs = states.write_runs(folder / "100", 100)

    def plain_script(turn: int) -> Command:
        return [FLOORS / "plain_altair.py", runs, folder / f"plain-{turn}"]

    build, plain = in_turns(TURNS, build_command(runs), plain_script)
    times_faster = plain.seconds / build.seconds
    yield Row(
        measure="100 runs, against a plain Altair script",
        result=f"{times_faster:.2f}× faster ({build.seconds:.2f} s)",
        target=f"{TIMES_FASTER_THAN_SCRIPT}× faster",
        met=times_faster >= TIMES_FASTER_THAN_SCRIPT,
    )

    site_bytes = size(site_of(runs))
    times_smaller = size(folder / "plain-0") / site_bytes
    yield Row(
        measure="100 runs, bytes against that script",
        result=f"1/{times_smaller:.1f} ({site_bytes / 1e6:.1f} MB)",
        target=f"1/{TIMES_SMALLER_THAN_SCRIPT}",
        met=times_smaller >= TIMES_SMALLER_THAN_SCRIPT,
    )


def thousand_runs(folder: Path) -> Iterator[Row]:
    runs = states.thousand_runs(folder)
    build, floor = in_turns(TURNS, build_command(runs), floor_command("json_load.py", runs))
    ratio = build.seconds / floor.seconds
    yield ratio_row("1,000 runs, against the floor", ratio, f"{build.seconds:.1f} s", at_most=1)

    bytes_per_run = size(site_of(runs)) / 1_000
    yield limit_row("Output for each run, with every point", bytes_per_run / 1e3, "kB", at_most=150)


def archived_runs(folder: Path) -> Iterator[Row]:
    runs = states.thousand_runs(folder)

    def archive_command(turn: int) -> Command:
        return ["-m", "generator", "archive", runs, "--into", folder / f"archive-{turn}"]

    archive = folder / "archive-0"
    archiving, from_archive, from_states = in_turns(
        TURNS_IF_SLOW, archive_command, build_command(archive), lambda turn: build_command(runs)(TURNS + turn)
    )
    ratio = from_archive.seconds / from_states.seconds
    yield ratio_row("1,000 archived runs, against their states", ratio, f"{from_archive.seconds:.1f} s", at_most=0.8)
    ratio = archiving.seconds / from_states.seconds
    yield ratio_row("Archiving 1,000 runs, against a build", ratio, f"{archiving.seconds:.1f} s", at_most=1)
    archive_bytes = size(archive)
    yield ratio_row(
        "An archive's size, against its states",
        archive_bytes / size(runs),
        f"{archive_bytes / 1e6:.0f} MB",
        at_most=0.5,
    )


def ten_thousand_runs(folder: Path) -> Iterator[Row]:
    originals = states.thousand_runs(folder)
    thousand = states.link_runs(folder / "1000", 1_000, originals)
    ten_thousand = states.link_runs(folder / "10000", 10_000, originals)
    small, large = in_turns(TURNS_IF_SLOW, build_command(thousand), build_command(ten_thousand))
    yield ratio_row("10,000 runs, against 1,000", large.seconds / small.seconds, f"{large.seconds:.0f} s", at_most=11)
    yield limit_row("10,000 runs, the largest process", large.megabytes, "MB", at_most=400)


def long_run(folder: Path) -> Iterator[Row]:
    run = states.write_runs(folder / "million", 1, _write_long_run)
    build, floor = in_turns(TURNS, build_command(run), floor_command("json_load.py", run))
    ratio = build.seconds / floor.seconds
    yield ratio_row("A million rows, against the floor", ratio, f"{build.seconds:.1f} s", at_most=1.5)
    yield limit_row("A million rows, memory", build.megabytes, "MB", at_most=1_000)

    page_folder = site_of(run) / "runs" / "run-0"
    yield limit_row("A million rows, the page and its data", size(page_folder) / 1e3, "kB", at_most=1_000)

    kept = count_spikes_kept(page_folder)
    yield Row("A million rows, spikes kept", f"{kept} of {len(SPIKE_ROWS)}", "all", kept == len(SPIKE_ROWS))


def _write_long_run(run: Path, seed: int) -> None:
    states.write_state(run, states.make_state(seed, MILLION, SPIKE_ROWS))


def count_spikes_kept(page_folder: Path) -> int:
    """How many of the spikes' steps are among the points that the page draws."""
    script = (page_folder / "data.js").read_text()
    data = json.loads(script.partition("(")[2].removesuffix(");\n"))
    (loss,) = [series for series in data["series"] if series["key"] == "loss"]
    # Steps are packed as pairs: a gap, and how many times it repeats.
    packed = data["steps"][loss["steps"]]
    drawn_steps = np.repeat(packed[::2], packed[1::2]).cumsum()
    spike_steps = (np.array(SPIKE_ROWS) + 1) * states.LOGGING_STEPS
    return int(np.isin(spike_steps, drawn_steps).sum())
