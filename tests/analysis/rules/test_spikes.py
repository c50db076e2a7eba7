"""Shocks that training survived: spikes, jumps and overflows."""

import numpy as np
import pytest

from tests.runs import alarms, falling, finding, state


@pytest.mark.parametrize(("overflows", "level"), [(8, "note"), (12, "warning")])
def test_overflows_in_over_a_tenth_of_the_rows_are_more_than_loss_scaling(summarize, overflows, level):
    gradient = np.ones(100)
    gradient[10 + 5 * np.arange(overflows)] = np.inf
    run = summarize(state(falling(100), train={"grad_norm": gradient}), {"fp16": True})
    assert finding(run, "non-finite")["level"] == level


@pytest.mark.parametrize(
    ("arguments", "level"), [({"fp16": True}, "note"), (None, "note"), ({"fp16": False}, "warning")]
)
def test_a_lone_infinite_gradient_is_ordinary_under_fp16(summarize, arguments, level):
    run = summarize(state(train={"grad_norm": [1] * 20 + [np.inf] + [1] * 19}), arguments)
    assert finding(run, "non-finite")["level"] == level


def test_a_bump_at_a_learning_rate_restart_is_normal(summarize):
    loss = falling(100) * np.r_[np.ones(50), 1 + np.exp(-np.arange(50) / 8)]
    cycle = np.linspace(1e-3, 1e-5, 50)
    assert alarms(summarize(state(loss, train={"learning_rate": np.r_[cycle, cycle]}))) == []
    assert alarms(summarize(state(loss, train={"learning_rate": np.linspace(1e-3, 0, 100)}))) == ["loss-jump"]


def test_a_bump_at_the_start_of_every_epoch_is_normal(summarize):
    loss = falling(200)
    loss[[50, 100, 150]] *= 3
    assert alarms(summarize(state(loss, train={"epoch": np.arange(1, 201) / 50}))) == []
    assert alarms(summarize(state(loss))) == ["loss-spike"] * 3


def test_a_gradient_spike_is_a_warning_if_the_loss_suffered(summarize):
    loss = falling(100)
    gradient = np.ones(100)
    gradient[60] = 50
    assert finding(summarize(state(loss, train={"grad_norm": gradient})), "gradient-spike")["level"] == "note"
    loss[61:66] *= 1.22
    assert alarms(summarize(state(loss, train={"grad_norm": gradient}))) == ["gradient-spike"]


def test_a_sawtooth_from_grouping_by_length_is_normal(summarize):
    assert alarms(summarize(state(falling(400) * (1.8 - np.arange(400) % 50 / 50), every=1))) == []
