"""Scores that are named after a run and a step go to that checkpoint, where nothing leaves a doubt."""

import json

import pytest

from tests.sources.records import runs_in
from tests.sources.test_unread import screen, write

LOGS = {
    "logs/narrow/history.csv": "step,loss,val_loss\n100,0.91,0.82\n200,0.71,0.62\n300,0.61,0.52\n",
    "logs/wide/history.csv": "step,loss,val_loss\n100,0.93,0.84\n200,0.73,0.64\n300,0.63,0.57\n",
}
SCORES = {"narrow_sft_checkpoint-300": 0.25, "wide_sft_checkpoint-step-200-epoch-1": 0.35, "wide_sft_ckpt300": 0.15}


def as_files(scores):
    return {f"bench/{name}_results.json": json.dumps({"pass_at_1": score}) for name, score in scores.items()}


def as_table(scores):
    return {"bench/summary.json": json.dumps([{"model": name, "pass_at_1": score} for name, score in scores.items()])}


def results_in(folder, files):
    runs = runs_in(write(folder, LOGS | files)).values()
    return [{result.weights.step: result.value for result in run.results} for run in runs]


@pytest.mark.parametrize("saved", [as_files, as_table])
def test_each_score_goes_to_its_checkpoint_and_the_best_one_leads(cli, tmp_path, saved):
    assert results_in(tmp_path, saved(SCORES)) == [{300: 0.25}, {200: 0.35, 300: 0.15}]
    assert "wide leads with pass@1 0.35, 0.10 above the runner-up (narrow)" in screen(cli, tmp_path)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"narrow_step300": 0.25, "wide_step200": 0.35, "wide_step400": 0.15}, [{300: 0.25}, {}]),
        ({"narrow_step300": 0.25, "wide_v2_step200": 0.35}, [{300: 0.25}, {}]),
        ({"narrow_step300": 0.25, "wide_step200": 0.35, "wide_ckpt200": 0.15}, [{300: 0.25}, {}]),
        ({"narrow_step300_mbpp": 0.25, "wide_step200_humaneval": 0.35}, [{}, {}]),
        ({"checkpoint-300": 0.25, "checkpoint-200": 0.35}, [{}, {}]),
    ],
)
def test_a_doubtful_score_is_only_quoted(cli, tmp_path, scores, expected):
    assert results_in(tmp_path, as_files(scores)) == expected
    assert " 0.35" in screen(cli, tmp_path).partition("own scores")[2]
