"""Large logs of what loops other than the Trainer print, and of a program that trains nothing."""

import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path

LOG_BYTES = 100_000_000
BATCHES = 1_000  # in an epoch
BAR_WIDTH = 30


def write_log(path: Path, pieces: Iterator[str]) -> Path:
    """Write pieces of output until the log is LOG_BYTES long."""
    written = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        while written < LOG_BYTES:
            written += file.write(next(pieces))
    return path


def keras_epochs() -> Iterator[str]:
    """Yield each epoch as Keras prints it by default, with its bar drawn again after every batch."""
    for epoch in count(1):
        loss = 0.5 + 2 * math.exp(-epoch / 200)
        drawings = "".join(f"{_bar(batch)} - ETA: 9s - loss: {loss:.4f} - accuracy: 0.8125" for batch in range(BATCHES))
        summary = f"{_bar(BATCHES)} - 9s 9ms/step - loss: {loss:.4f} - accuracy: 0.8125 - val_loss: {loss + 0.1:.4f}"
        yield f"Epoch {epoch}/2000\n{drawings}{summary}\n"


def _bar(batch: int) -> str:
    filled = "=" * (BAR_WIDTH * batch // BATCHES)
    return f"\r{batch:4d}/{BATCHES} [{filled:.<{BAR_WIDTH}}]"


def loop_steps() -> Iterator[str]:
    """Yield a line of figures for every step, with no bars in between."""
    for step in count(1):
        loss = 0.5 + 2 * math.exp(-step / 200_000) + 0.02 * math.sin(step)
        norm = 1 + 0.1 * math.cos(step)
        yield f"step {step:7d} | loss {loss:.6f} | lr 3.0000e-04 | grad_norm {norm:.4f} | dt 52.1ms\n"


def web_requests() -> Iterator[str]:
    """Yield a web server's lines, which have some of a training's words."""
    for number in count():
        yield f'10.0.0.{number % 250} - - [29/Dec/2026:13:04:18] "GET /account/step/{number}?test=1" 200 0.031\n'
