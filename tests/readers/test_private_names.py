"""An evaluation set that is named after its file puts a path into every key. No format may publish that path."""

import json

import pytest

import generator
from tests.event_files import as_trainer_scalars, write_events
from tests.readers.test_notebook import table
from tests.runs import snapshot, state, write
from tests.sources.records import runs_in, write_console, write_table

PATH = "/home/Annika/Data/dev.json"
LOSSES = [0.9, 0.8, 0.7, 0.6]
CONTENT = state(evals={f"eval_{PATH}_loss": LOSSES}, summary=True)
HEADING = f"{PATH.capitalize()} Loss"
STEPS_AND_LOSSES = list(zip((100, 200, 300, 400), LOSSES, strict=True))


def as_state(folder):
    note = {"step": 400, f"eval_{PATH}_report": "text", f"test_{PATH}_f1": 0.5}
    write(folder, {**CONTENT, "log_history": [*CONTENT["log_history"], note]})
    (folder / "test_results.json").write_text(json.dumps({f"test_{PATH}_recall": 0.5}))


def as_events(folder):
    write_events(folder, as_trainer_scalars(CONTENT), arguments={"metric_for_best_model": f"eval_{PATH}_loss"})


def as_console_log(folder):
    write_console(folder / "train.log", CONTENT["log_history"])


def as_csv(folder):
    write_table(folder / "history.csv", CONTENT["log_history"])


def as_json_lines(folder):
    (folder / "log.jsonl").write_text("\n".join(json.dumps(row) for row in CONTENT["log_history"]))


def as_notebook(folder):
    lines = [[step, 1.0, "No log", loss] for step, loss in STEPS_AND_LOSSES]
    shown = table("400/400 00:09, Epoch 1/1", ["Step", "Training Loss", "Validation Loss", HEADING], lines)
    (folder / "train.ipynb").write_text(json.dumps({"cells": [{"outputs": [shown]}]}))


def as_card(folder):
    lines = ["generated_from_trainer", f"| Training Loss | Epoch | Step | Validation Loss | {HEADING} |", "|-|-|-|-|-|"]
    lines += [f"| 1.0 | {step / 400} | {step} | 1.0 | {loss} |" for step, loss in STEPS_AND_LOSSES]
    (folder / "README.md").write_text("\n".join(lines))


@pytest.mark.parametrize("save", [as_state, as_events, as_console_log, as_csv, as_json_lines, as_notebook, as_card])
def test_a_path_in_a_key_is_published_nowhere_and_the_key_is_the_same_in_every_format(tmp_path, save):
    folder = tmp_path / "run"
    folder.mkdir()
    save(folder)
    (run,) = runs_in(folder).values()
    assert run.history.series("eval_b3d2-dev.json_loss").values == pytest.approx(LOSSES)

    generator.build_site({"runs": [folder]}, output=tmp_path / "site")
    for name, content in snapshot(tmp_path / "site").items():
        assert b"annika" not in content.lower(), name
