"""The rules on simulated curves of any length, noise and scale."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.false_alarms import SIMULATIONS, false_alarms
from tests.runs import NAN, alarms, falling, finding, state

SEEDS = st.integers(0, 10**6)
SCALES = st.sampled_from([1e-3, 0.1, 1, 30, 1e4])
SHAPES = {
    "exponential": lambda x: 0.2 + np.exp(-8 * x),
    "power law": lambda x: 0.3 + (1 + 100 * x) ** -0.7,
    "linear": lambda x: 1.3 - x,
    "slow start": lambda x: 0.4 + 1 / (1 + np.exp(15 * x - 6)),
    "drops at each epoch": lambda x: (0.5 + np.exp(-8 * x)) * 0.6 ** np.floor(3 * x),
}


@given(
    SEEDS,
    st.sampled_from([10, 14, 25, 60, 200, 1000, 3000]),
    st.floats(0, 0.25),
    SCALES,
    st.sampled_from(sorted(SHAPES)),
)
def test_a_healthy_curve_gets_no_warning(summarize, seed, rows, noise, scale, shape):
    random = np.random.default_rng(seed)
    trend = scale * SHAPES[shape](np.arange(rows) / rows)
    evaluated = trend[[rows * i // 5 - 1 for i in range(1, 6)]] * random.lognormal(0, noise / 10, 5)
    gradient = random.lognormal(0, 0.4, rows)
    content = state(
        trend * random.lognormal(0, noise, rows),
        train={"grad_norm": gradient},
        evals={"eval_loss": evaluated},
        save_steps=10,
    )
    assert alarms(summarize(content)) == []


def injected(fault, seed, rows, noise, where, scale=1):
    """The state's keywords, and the row at which the fault begins."""
    loss = scale * falling(rows, noise=noise, seed=seed)
    gradient = np.ones(rows)
    row = int(where * rows)
    if fault == "loss-spike":
        loss[row] *= 4
    elif fault == "loss-jump":
        loss[row:] *= 1 + 2 * np.exp(-np.arange(rows - row) / (0.1 * rows))
    elif fault == "gradient-spike":
        gradient[row] = 100
    elif fault == "non-finite":
        loss[row] = gradient[row] = NAN
    else:
        loss[row:] = 0
        gradient[row:] = NAN
    return {"loss": loss, "train": {"grad_norm": gradient}}, row


FAULTS = st.sampled_from(["loss-spike", "loss-jump", "gradient-spike", "non-finite", "divergence"])
CASES = st.tuples(FAULTS, SEEDS, st.sampled_from([40, 100, 500, 2000]), st.floats(0, 0.05), st.floats(0.3, 0.7))


@given(CASES, SCALES)
def test_an_injected_fault_is_found_at_its_step(summarize, case, scale):
    keywords, row = injected(*case, scale)
    run = summarize(state(**keywords))
    assert finding(run, case[0])["step"] == 10 * (row + 1)
    assert set(alarms(run)) <= {case[0]}


@given(CASES, st.sampled_from([3, 50, 1000]))
def test_multiplying_the_steps_changes_no_finding(summarize, case, factor):
    keywords = injected(*case)[0] | {"evals": {"eval_loss": [1.0, 0.7, 0.8, 0.9, 1.0]}}
    plain_run = summarize(state(**keywords, every=1))
    stretched_run = summarize(state(**keywords, every=factor))
    for plain, stretched in zip(plain_run["findings"], stretched_run["findings"], strict=True):
        assert stretched["rule"] == plain["rule"]
        assert stretched["level"] == plain["level"]
        assert stretched["step"] == plain["step"] * factor
        assert stretched["end_step"] == plain["end_step"] * factor


def test_one_spike_is_found_among_a_hundred_thousand_rows(summarize):
    keywords, row = injected("loss-spike", 0, 100_000, 0.1, 0.6)
    run = summarize(state(keywords["loss"]))
    assert alarms(run) == ["loss-spike"]
    assert run["findings"][0]["step"] == 10 * (row + 1)


@pytest.mark.parametrize("simulate", SIMULATIONS.values(), ids=SIMULATIONS)
def test_at_most_one_healthy_run_in_a_hundred_gets_a_warning(simulate):
    alarms = false_alarms(simulate, range(100))
    assert len(alarms) <= 1, alarms
