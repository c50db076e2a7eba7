"""The rules as a whole: the stories of known runs, and silencing."""

import pytest

from tests.runs import (
    EXAMPLES,
    REPORTED,
    TRAINER,
    alarms,
    falling,
    finding,
    rules,
    state,
    summary_of,
    write,
)


def test_the_story_of_mms_bemba():
    run = summary_of(EXAMPLES / "mms-1b-bemba")
    assert run["verdict"] == (
        "Stopped early at step 3,900 of 21,750. Use checkpoint-3600, if you kept it: eval loss 0.2887. "
        "WER was lower at step 3,700 (0.4050 against 0.4119), which was not saved."
    )
    assert rules(run) == rules(run, "note") == ["metrics-disagree", "gradient-spike", "evaluation-cost"]
    spike = finding(run, "gradient-spike")
    assert "once, at step 3,200: 220 against a median of 1.6. The spike did no" in spike["message"]
    assert "51%" in finding(run, "evaluation-cost")["message"]


@pytest.mark.parametrize(
    ("path", "rule", "level", "step", "words"),
    [
        (EXAMPLES / "resnet50", "still-improving", "note", 1500, "0.6597"),
        (EXAMPLES / "urd-arab-10mb", "in-warmup", "note", 5, "5.9% into the plan"),
        (TRAINER / "diverged_nan", "divergence", "error", 90, "reads 0.0 from step 120"),
        (TRAINER / "resumed", "resumed", "note", 200, "last launch"),
        (TRAINER / "resumed_v4.57", "resumed", "note", 200, "0.3241"),
        (TRAINER / "custom_wrong_direction", "wrong-direction", "warning", 50, "75.20 at step 50"),
        (REPORTED / "best-never-saved", "best-not-saved", "note", 150, "may not exist"),
        (REPORTED / "best-path-stale", "best-not-saved", "warning", 150, "checkpoint-100 as best, which scores 0.8100"),
        (REPORTED / "best-wrong-direction", "wrong-direction", "warning", 50, "1.310 at step 50"),
        (REPORTED / "dpo-saturated", "saturation", "warning", 130, "17.1"),
        (REPORTED / "eval-loss-all-nan", "broken-evaluation", "warning", 50, "every evaluation"),
        (REPORTED / "eval-without-loss", "broken-evaluation", "warning", 50, "4 evaluations ran and logged only"),
        (REPORTED / "fp16-warmup-zero-lr", "non-finite", "note", 1, "steps 1–3"),
        (REPORTED / "grpo-no-signal", "not-learning", "warning", 10, "no learning signal"),
        (REPORTED / "multi-eval-datasets", "overfitting", "warning", 100, "Eval sea loss rose from 0.5000"),
        (REPORTED / "nan-hidden-behind-loss", "non-finite", "warning", 140, "at step 140"),
        (REPORTED / "resume-loss-jump", "loss-jump", "warning", 160, "from 0.6124 (step 150) to 1.921 (step 160)"),
        (REPORTED / "spike-survives-thinning", "loss-spike", "warning", 230, "37 against"),
        (REPORTED / "tail-not-evaluated", "tail-not-evaluated", "note", 200, "last 37 steps"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_known_fault_is_found_with_its_evidence_and_nothing_else_is_alarming(path, rule, level, step, words):
    run = summary_of(path)
    found = finding(run, rule)
    assert found["level"] == level
    assert found["step"] == step
    assert words in found["message"]
    if level == "note":
        assert alarms(run) == []
    else:
        assert alarms(run) == [rule]


@pytest.mark.parametrize("name", ["grpo-zero-loss-healthy", "summary-row-only", "best-null-no-eval"])
def test_a_healthy_run_is_left_alone(name):
    assert set(rules(summary_of(REPORTED / name))) <= {"still-improving"}


def test_no_example_gets_a_warning(example_site):
    assert [run["id"] for run in example_site.summary["runs"] if alarms(run)] == []


def test_a_doubled_training_loss_is_put_down_to_accumulation_only_if_that_matches(summarize):
    content = state(2 * falling(noise=0), evals={"eval_loss": falling(noise=0)[9::10]})
    assert "accumulation" in finding(summarize(content, {"gradient_accumulation_steps": 2}), "loss-scale")["advice"]
    assert "accumulation" not in finding(summarize(content, {"gradient_accumulation_steps": 8}), "loss-scale")["advice"]


def test_with_too_little_data_the_rules_are_silent(summarize):
    assert rules(summarize(state([1, 1, 1, 9, 1, 1]))) == []


def test_a_rule_can_be_silenced_for_the_site_or_for_one_run(tmp_path, build):
    flat = state([1.0] * 20)
    runs = [write(tmp_path / "a", flat), {"path": write(tmp_path / "b", flat), "ignore_findings": "not-learning"}]
    assert [rules(run) for run in build(runs=runs).runs] == [["not-learning"], []]
    site = build(runs=runs, ignore_findings=["not-learning"])
    assert [rules(run) for run in site.runs] == [[], []]
    for run in site.runs:
        assert "Warning" not in run["verdict"]
