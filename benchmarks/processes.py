"""Whole processes, timed from outside."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]  # what follows `python`
CommandForTurn = Callable[[int], Command]

ROOT = Path(__file__).resolve().parent.parent
MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    """`megabytes` is the peak memory of the largest process, workers included."""

    seconds: float
    megabytes: float


def measure(arguments: Command) -> Cost:
    """What one Python process with these arguments costs. Raises if it fails."""
    os.sync()  # or this process would pay for what the one before it wrote
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.DEVNULL,
        cwd=ROOT / "benchmarks",  # in the project's folder, a build would remark on the config that it finds there
        env=_environment(),
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start

    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(seconds=seconds, megabytes=usage.ru_maxrss * MAXRSS_UNIT_BYTES / 1e6)


def _environment() -> dict[str, str]:
    """The variables under which this checkout is imported, and is compiled only once, as an installed package is."""
    variables = {**os.environ, "PYTHONPATH": str(ROOT)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    return variables


def in_turns(turns: int, *commands: CommandForTurn) -> list[Cost]:
    """The median time and the worst memory of each command. They take turns, so a slow minute slows them all."""
    costs_by_command: list[list[Cost]] = [[] for _ in commands]
    for turn in range(turns):
        for command, costs in zip(commands, costs_by_command, strict=True):
            costs.append(measure(command(turn)))
    return [_overall(costs) for costs in costs_by_command]


def _overall(costs: list[Cost]) -> Cost:
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs),
        megabytes=max(cost.megabytes for cost in costs),
    )


def size(path: Path) -> int:
    """The bytes in a file, or in all files below a folder."""
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
