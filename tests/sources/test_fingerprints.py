"""Among many runs, only a few pairs are compared, and the result is that of comparing all."""

import pytest

from generator.sources import match
from tests.runs import falling, state, until, write
from tests.sources.records import rows_of, runs_in, write_console, write_table

RUN_COUNT = 30


def run_with_shared_opening(seed):
    loss = [*falling(noise=0.05)[:12], *falling(noise=0.05, seed=seed + 1)[12:]]
    return state(loss, summary=True)


@pytest.fixture
def comparisons(monkeypatch):
    pairs = []
    compare = match.compare
    monkeypatch.setattr(match, "compare", lambda *pair: pairs.append(pair) or compare(*pair))
    return pairs


@pytest.mark.parametrize(
    ("write_log", "first_step", "last_step"),
    [(write_table, 0, 400), (write_table, 210, 400), (write_table, 150, 300), (write_console, 0, 250)],
    ids=["whole", "resumed", "middle", "cut and rounded"],
)
def test_each_log_finds_its_run_with_few_comparisons(tmp_path, comparisons, write_log, first_step, last_step):
    for seed in range(RUN_COUNT):
        content = run_with_shared_opening(seed)
        write(tmp_path / f"run-{seed}", content)
        name = f"{seed * 7 % RUN_COUNT}.{'csv' if write_log is write_table else 'out'}"
        write_log(tmp_path / "slurm" / name, rows_of(content, first_step, last_step))
    runs = runs_in(tmp_path)
    assert [len(run.read_from) for run in runs.values()] == [2] * RUN_COUNT
    assert len(comparisons) <= 2 * RUN_COUNT


def test_a_log_that_goes_further_than_its_state_is_found(tmp_path):
    for seed in range(RUN_COUNT):
        content = state(falling(seed=seed), evals={"eval_loss": [1.1, 0.9, 0.8, 0.7 + seed / 100]}, summary=True)
        write(tmp_path / f"run-{seed}" / "checkpoint-200", until(content, 200))
        write_table(tmp_path / "slurm" / f"{seed}.csv", rows_of(content))
    assert [(run.step, run.ended) for run in runs_in(tmp_path).values()] == [(400, True)] * RUN_COUNT


def test_unrelated_logs_are_not_compared(tmp_path, comparisons):
    for seed in range(RUN_COUNT):
        write_table(tmp_path / f"{seed}.csv", rows_of(state(falling(seed=seed))))
    assert len(runs_in(tmp_path)) == RUN_COUNT
    assert comparisons == []
