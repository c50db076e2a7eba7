"""A verdict, its findings and the run's page never advise different weights."""

import re

import numpy as np
import pytest

from generator.model.run import TrainerNotes
from generator.site.run_figures import run_figures
from generator.site.run_tables import evaluation_table
from tests.analysis.facts.reports import recorded, report_on
from tests.runs import NAN, falling, state

ROWS = 80
LAST_STEP = 800
RUNS_PER_SEED = 40

_WEIGHTS = r"checkpoint-(\d+)|the weights of step (\d+)|those of step (\d+)|the final weights|the weights in the run"
_ADVICE = re.compile(
    r"(?:Use|Take|that, take|else take|Compare|so far is|so far are|before that are|Fetch) "
    rf"(?:the nearest weights \(|the weights that came after it \()?(?:{_WEIGHTS}|the checkpoint of step (\d+))"
)
_BAN = re.compile(r"Use no weights from after step (\d+)|Don't use weights from step (\d+) on")


def random_report(random):
    """Return the report on a run that may overfit, degrade or break, with any pattern of saves and records."""
    turn = random.integers(15, 70)
    rise = np.clip(np.arange(ROWS) - turn, 0, None) / (ROWS - turn)
    loss = falling(ROWS, seed=random.integers(1000))
    evaluated = slice(9, None, 10)
    evals = {"eval_loss": (falling(ROWS) + rise * random.choice([0, 0.1, 0.5, 2]))[evaluated]}
    train = {}
    course = random.choice(["sound", "degrades", "breaks", "rewarded"])
    if course == "degrades":
        loss += 0.4 * rise
    if course == "breaks":
        loss[turn:] = NAN
    if course == "rewarded":
        train = {"reward": 2 - loss - random.choice([0, 0.8]) * rise, "kl": np.where(rise > 0, 900, 0.02)}
        evals = {"eval_reward": random.random(8)} if random.random() < 0.5 else {}
    settings = {"save_strategy": "steps", "load_best_model_at_end": False}
    if course != "rewarded" and random.random() < 0.5:
        evals["eval_accuracy"] = random.uniform(0.6, 0.9, 8).round(2)
        settings["metric_for_best_model"] = random.choice(["loss", "accuracy"]).item()

    cadence = random.choice([70, 100, 300, 800]).item()
    seen = [step for step in range(cadence, LAST_STEP + 1, cadence) if random.random() < 0.6]
    has_ended = random.random() < 0.7
    run = recorded(
        state(loss, evals=evals, train=train, summary=has_ended),
        random.choice(["state", "events"]).item(),
        ended=has_ended,
        max_steps=LAST_STEP if has_ended else 2 * LAST_STEP,
        settings=settings,
        trainer=TrainerNotes(save_steps=cadence if random.random() < 0.8 else None),
        checkpoint_folders={step: f"checkpoint-{step}" for step in seen if random.random() < 0.5},
    )
    return report_on(run)


def advised_steps(text):
    steps = []
    for match in _ADVICE.finditer(text.replace(",", "").replace("that take", "that, take")):
        steps.append(int(next((group for group in match.groups() if group), LAST_STEP)))
    return steps


def steps_on_page(report):
    steps = []
    for figure in run_figures(report, None):
        if figure.label.startswith(("Checkpoint to", "Best before")):
            steps.append(int(re.search(r"\d+", f"{figure.value} {figure.note}")[0]))
    table = evaluation_table(report, None)
    if table:
        steps += [int(row[0].text) for row in table.rows if row[1].text.endswith(" these")]
    return steps


@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_the_findings_and_the_page_name_the_same_weights(seed):
    random = np.random.default_rng(seed)
    runs_with_advice = 0
    for _ in range(RUNS_PER_SEED):
        report = random_report(random)
        advice = " ".join(finding.advice for finding in report.diagnosis.findings)
        story = f"{report.verdict.text} | {advice}"
        in_verdict = advised_steps(report.verdict.recommendation)
        assert {*advised_steps(advice), *steps_on_page(report)} <= set(in_verdict[:1]), story
        for last_sound, first_broken in _BAN.findall(advice):
            limit = int(last_sound or int(first_broken) - 1)
            assert all(step <= limit for step in in_verdict), story
        runs_with_advice += bool(in_verdict)
    assert runs_with_advice > RUNS_PER_SEED / 2


def test_final_weights_that_are_far_worse_are_not_labelled_as_those_to_use():
    content = state(evals={"eval_loss": [1.1, 1.6, 2.2, 2.7]}, summary=True)
    report = report_on(recorded(content, "state"))
    assert "far worse" in report.verdict.text
    assert steps_on_page(report) == []


def test_unevaluated_weights_from_after_the_model_got_worse_are_not_advised():
    loss = np.r_[falling(40), np.linspace(0.5, 0.9, 42)]
    content = state(loss, evals={"eval_loss": [1.0, 0.6, 0.9, 1.2]}, summary=True)
    content["log_history"] = [row for row in content["log_history"] if (row["step"], "eval_loss" in row) != (820, True)]
    report = report_on(recorded(content, "state"))
    assert advised_steps(report.verdict.recommendation) == [410]
