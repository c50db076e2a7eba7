"""No verdict or finding says what the data contradicts, or gives advice that doesn't fit the run's framework."""

import re

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from generator.analysis.rules import RULES
from generator.analysis.verdict import verdict_for_weights
from generator.model.history import BY_TRACKER_STEP
from generator.readers.base import run_from_rows
from tests.analysis.reports import recorded, report_on
from tests.runs import falling, finding, rules, state

NUMBER = r"-?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?"
MOVE = re.compile(rf"\b(rose|grew|shot|jumped|fell) from (?:about )?({NUMBER})\b.*? to (?:about )?({NUMBER})")
LEVELS = st.sampled_from([-3.0, -1e-9, 0.0, 0.0, 1e-9, 0.02, 0.5, 1.0, 1.0, 40.0])
TRAINING_KEYS = (
    *("grad_norm", "learning_rate", "reward", "reward_std", "kl", "entropy", "completions/clipped_ratio"),
    *("rewards/accuracy/mean", "rewards/format/mean"),
)


@st.composite
def curves(draw, rows):
    """A few straight pieces between awkward levels, with or without noise."""
    corners = draw(st.lists(LEVELS, min_size=1, max_size=4))
    trend = np.interp(np.linspace(0, 1, rows), np.linspace(0, 1, len(corners)), corners)
    noise = draw(st.sampled_from([0, 0.05]))
    return trend * np.random.default_rng(rows).lognormal(0, noise, rows)


@st.composite
def awkward_states(draw):
    rows = draw(st.sampled_from([1, 2, 8, 12, 40, 130]))
    evaluations = min(rows, draw(st.sampled_from([1, 3, 8])))
    training_keys = draw(st.lists(st.sampled_from(TRAINING_KEYS), unique=True))
    evaluation_keys = draw(st.lists(st.sampled_from(["eval_loss", "eval_f1", "eval_wer"]), unique=True))
    return state(
        draw(curves(rows)),
        train={key: draw(curves(rows)) for key in training_keys},
        evals={key: draw(curves(evaluations)) for key in evaluation_keys},
    )


def as_number(text):
    return float(text.replace(",", ""))


def assert_is_sound(sentence):
    for verb, start, end in MOVE.findall(sentence):
        if verb == "fell":
            assert as_number(end) < as_number(start), sentence
        else:
            assert as_number(end) > as_number(start), sentence
    rise = re.search(rf"from ({NUMBER}) .*\(\+({NUMBER})%\)", sentence)
    if rise:
        assert as_number(rise[1]) > 0, sentence
        assert as_number(rise[2]) <= 1000, sentence
    assert not re.search(r"\b(nan|inf|None|after 0 steps|1 (logged )?(rows|evaluations|steps))\b", sentence), sentence


@settings(max_examples=150)
@given(awkward_states())
def test_no_sentence_contradicts_its_own_figures(summarize, content):
    run = summarize(content)
    for sentence in (run["verdict"], *(found["message"] for found in run["findings"])):
        assert_is_sound(sentence)
    if sum("loss" in row for row in content["log_history"]) == 1:
        assert "averaged" not in run["verdict"]


TRAINER_WORDS = re.compile(r"Trainer|checkpoint-\d|save_state|save_total_limit|`[\w.()=]+`")
TRAINER_SETTINGS = {
    "save_strategy": "steps",
    "save_steps": 10,
    "save_total_limit": 1,
    "load_best_model_at_end": True,
    "metric_for_best_model": "f1",
    "gradient_accumulation_steps": 2,
}


def all_that_is_said(report):
    sentences = [report.verdict.text, verdict_for_weights(report, report.progress.step).text, *report.origin.remarks]
    for found in report.diagnosis.findings:
        sentences += [found.title, found.message, found.advice, found.gist]
    sentences += [RULES[name].description for name in report.diagnosis.checked]
    return " ".join(sentences)


@given(awkward_states(), st.sampled_from([True, False, None]), st.sampled_from([{}, TRAINER_SETTINGS]))
def test_a_run_without_the_trainer_never_hears_of_it(content, ended, settings):
    run = recorded(content, trainer=None, ended=ended, settings=settings)
    assert not TRAINER_WORDS.search(all_that_is_said(report_on(run)))


@given(awkward_states())
def test_a_run_without_steps_never_hears_of_them(content):
    rows = [{key: value for key, value in row.items() if key != "step"} for row in content["log_history"]]
    text = all_that_is_said(report_on(run_from_rows(rows, "table", by_trainer=False)))
    assert not re.search(r"[Ss]teps? \d|\d steps?\b", text)
    assert not TRAINER_WORDS.search(text)


@given(awkward_states(), st.booleans())
def test_a_trackers_step_never_names_a_checkpoint(content, has_folders):
    folders = {step: f"checkpoint-{step}" for step in range(10, 1301, 10) if has_folders}
    run = recorded(content, timeline=BY_TRACKER_STEP, settings=TRAINER_SETTINGS, checkpoint_folders=folders)
    report = report_on(run)
    assert (report.scoring.checkpoint, report.scoring.best_saved, report.weights.final_step) == (None, None, None)
    assert "checkpoint-" not in all_that_is_said(report)


def test_a_constant_evaluation_loss_of_zero_is_no_overfitting(summarize):
    assert "overfitting" not in rules(summarize(state(evals={"eval_loss": [0] * 4})))


def test_a_rise_from_all_but_zero_is_given_no_percentage(summarize):
    run = summarize(state(evals={"eval_loss": [0.5, 1e-9, 0.2, 0.3, 0.4]}))
    assert "%" not in finding(run, "overfitting")["message"]


def test_a_loss_is_zero_only_from_its_last_visible_row(summarize):
    loss = np.r_[falling(100, end=0), np.zeros(200)]
    loss[[120, 141]] = 1e-4
    assert finding(summarize(state(loss)), "saturation")["step"] == 1430


def test_a_spike_that_lifted_a_tiny_loss_is_not_called_harmless(summarize):
    loss = np.r_[falling(50, end=0), np.full(50, 1e-4)]
    gradient = np.ones(100)
    loss[80] = 0.01
    gradient[80] = 500
    message = finding(summarize(state(loss, train={"grad_norm": gradient})), "gradient-spike")["message"]
    assert message.endswith("Training loss went from 1e-4 to as much as 0.0100 there.")
