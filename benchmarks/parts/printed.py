"""The time and memory of builds from large logs that Keras or a hand-written loop printed."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import TURNS, TURNS_IF_SLOW, build_command, floor_command
from benchmarks.inputs import printed_log, states
from benchmarks.processes import in_turns
from benchmarks.row import Row, limit_row, ratio_row


def printed_logs(folder: Path) -> Iterator[Row]:
    keras_log = printed_log.write_log(folder / "keras.log", printed_log.keras_epochs())
    yield from _against_reading("A 100 MB Keras log", keras_log)
    loop_log = printed_log.write_log(folder / "loop.log", printed_log.loop_steps())
    yield from _against_reading("A 100 MB log with figures on every line", loop_log)

    plain = states.write_runs(folder / "without-log", 1)
    with_log = states.write_runs(folder / "with-log", 1)
    printed_log.write_log(with_log / "server.log", printed_log.web_requests())
    beside_log, alone = in_turns(TURNS, build_command(with_log), build_command(plain))
    added_seconds = max(beside_log.seconds - alone.seconds, 0)
    yield limit_row("Another program's 100 MB log beside a run, time added", 1_000 * added_seconds, "ms", at_most=1_000)


def _against_reading(name: str, log: Path) -> Iterator[Row]:
    build, reading = in_turns(TURNS_IF_SLOW, build_command(log), floor_command("read_lines.py", log))
    ratio = build.seconds / reading.seconds
    yield ratio_row(f"{name}, against reading its lines", ratio, f"{build.seconds:.1f} s", at_most=5)
    yield limit_row(f"{name}, memory", build.megabytes, "MB", at_most=400)
