"""Whole processes, timed from outside."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    """`megabytes` is the peak memory of the largest process, workers included."""

    seconds: float
    megabytes: float


def measure(arguments: Command) -> Cost:
    os.sync()  # or this process would pay for what the one before it wrote
    start = time.perf_counter()
    # Away from the project's folder, where a build would remark on the config that it finds there.
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, cwd=Path(__file__).parent)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def in_turns(repeats: int, *commands: Callable[[int], Command]) -> list[Cost]:
    """The median time and the worst memory of each command. Taking turns spreads the machine's moods over all."""
    rounds = [[measure(command(turn)) for command in commands] for turn in range(repeats)]
    return [
        Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def size(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
