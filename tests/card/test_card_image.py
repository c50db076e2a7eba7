"""What the card's image shows."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from generator.card.model_folder import inspect_folder
from generator.card.resolve_run import resolve_run
from generator.charts.description import Mark
from generator.charts.rendering import describe_image
from tests.runs import TRAINER, falling, snapshot, state, write

TRAINING_BLUE = (0x16, 0x70, 0xC5)
EVALUATION_ORANGE = (0xD5, 0x5E, 0x00)
COLOUR_TOLERANCE = 12


def height_of_colour(pixels, colour, across):
    """How far up the image the colour lies, from 0 to 1, in a narrow strip at this share of the width."""
    height, width, _ = pixels.shape
    strip = pixels[:, int(across * width) : int((across + 0.02) * width)]
    matches = np.abs(strip - colour).max(axis=2) <= COLOUR_TOLERANCE
    rows, _ = np.nonzero(matches)
    assert len(rows) > 0, f"nothing has the colour {colour} at {across:.0%} of the width"
    return 1 - np.median(rows) / height


def test_the_image_draws_a_falling_training_loss_and_a_rising_evaluation_loss(cli, tmp_path):
    content = state(falling(pace=1, noise=0), evals={"eval_loss": np.linspace(1.0, 2.0, 10)})
    run = write(tmp_path / "run", content)
    assert cli("card", run, "--into", run, "--step", 400).status == 0
    with Image.open(run / "training-curves.png") as image:
        pixels = np.asarray(image.convert("RGB"), dtype=int)

    # The legend has these colours too, but only the curves reach across the image.
    places = (0.4, 0.6, 0.8)
    training = [height_of_colour(pixels, TRAINING_BLUE, across) for across in places]
    evaluation = [height_of_colour(pixels, EVALUATION_ORANGE, across) for across in places]
    assert training[0] > training[1] > training[2]
    assert evaluation[0] < evaluation[1] < evaluation[2]


def first_chart(run, shipped_step):
    report = resolve_run(str(run), None, inspect_folder(run)).report
    return describe_image(report, shipped_step)[0]


def test_a_diverged_run_is_marked_and_its_false_zeros_are_not_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chart = first_chart(TRAINER / "diverged_nan", 60)
    assert Mark("divergence", "", 90, 300) in chart.marks
    assert Mark("divergence", "diverged from step 90", 300, 300) in chart.marks
    assert min(line.points.finite.values.min() for line in chart.lines) > 1


def test_a_warning_is_marked_where_it_happened_and_named_below_the_title(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chart = first_chart(TRAINER / "early_stopped_between_saves", 140)
    assert Mark("warning", "", 80, 140) in chart.marks
    assert "Warning: it overfit after step 80." in chart.notes


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")
def test_under_a_limit_on_address_space_card_gives_one_line_and_writes_nothing(model):
    command = [sys.executable, "-m", "generator", "card", TRAINER / "healthy_cls", "--into", model]
    limited = ["bash", "-c", 'ulimit -v 3000000 -c 0 && exec "$@"', "bash", *command]
    done = subprocess.run(limited, capture_output=True, text=True)
    (message,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "ulimit -v unlimited" in message
    assert snapshot(model) == {}
