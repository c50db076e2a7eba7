"""What the logged times tell: the real speed, a resume, and the size of an evaluation set."""

import math

import numpy as np

from generator.analysis.saving import Saving
from generator.model.report import Timing
from generator.model.run import EvalSet, Run, Series

# The Trainer rounds a runtime to four decimals and a rate to three.
RUNTIME_ERROR = 0.00005
RATE_ERROR = 0.0005
LOSS_ERROR = 0.00005
MEAN_LOSS_TOLERANCE = 0.02


def evaluation_size(evaluations: EvalSet | None) -> int | None:
    """The one whole number that fits runtime × samples per second in every evaluation."""
    if not evaluations or not len(evaluations.runtime):
        return None
    if not np.array_equal(evaluations.runtime.steps, evaluations.samples_per_second.steps):
        return None
    runtime, rate = evaluations.runtime.values, evaluations.samples_per_second.values
    low = math.ceil(float(((runtime - RUNTIME_ERROR) * (rate - RATE_ERROR)).max()) - 1e-9)
    high = math.floor(float(((runtime + RUNTIME_ERROR) * (rate + RATE_ERROR)).min()) + 1e-9)
    return low if low == high and low > 0 else None


def read_timing(run: Run, loss: Series, saving: Saving) -> Timing:
    totals = run.history.totals
    if totals is None or totals.runtime is None:
        return Timing()
    runtime, recorded = totals.runtime, totals.steps_per_second
    start = _launch_start(run, loss, saving, runtime)
    if start is None:
        return Timing(runtime, None, recorded, resumed=totals.mean_loss is not None and bool(len(loss)))
    evaluating = sum(float(one.runtime.since(start + bool(start)).values.sum()) for one in run.history.eval_sets)
    return Timing(
        runtime=runtime,
        steps_per_second=(run.step - start) / runtime if run.step > start else None,
        recorded_speed=recorded,
        resumed=start > 0,
        resumed_at=start or None,
        evaluation_seconds=evaluating if 0 < evaluating <= runtime else None,
    )


def _launch_start(run: Run, loss: Series, saving: Saving, runtime: float) -> int | None:
    """The step at which the last launch began: 0 unless the run was resumed, and None if it can't be known."""
    totals = run.history.totals
    assert totals is not None
    if totals.steps_per_second is not None:
        work = runtime * totals.steps_per_second
        slack = runtime * RATE_ERROR + abs(totals.steps_per_second) * RUNTIME_ERROR + 0.5
        # Since transformers 5.19 the speed counts this launch's steps. Before, it counted the whole plan.
        if 0 <= work < run.step - slack - 0.001 * run.step:
            return _on_schedule(run.step - work, slack, saving)
    if totals.mean_loss is None:
        return None
    return _start_from_mean_loss(run, loss, totals.mean_loss, saving) if len(loss) and run.step else 0


def _start_from_mean_loss(run: Run, loss: Series, recorded: float, saving: Saving) -> int | None:
    """Before 5.19, `train_loss` is the last launch's sum of losses divided by all steps."""
    unlogged = run.step - loss.step(-1)
    edges = np.concatenate(([0], loss.steps, [run.step]))
    sums = np.append(loss.values, loss.values[-1]) * (edges[1:] - edges[:-1])
    total, wanted = float(sums.sum()), recorded * run.step
    doubt = 0.5 * unlogged * abs(loss.value(-1)) + LOSS_ERROR * run.step
    if loss.values.min() < 0 or total - wanted <= MEAN_LOSS_TOLERANCE * total + doubt:
        return 0
    remaining = total - np.concatenate(([0], sums.cumsum()))
    start, early, late = np.interp([-wanted, -wanted - doubt, -wanted + doubt], -remaining, edges).tolist()
    return _on_schedule(start, max(start - early, late - start, 0.005 * run.step), saving) or None


def _on_schedule(estimate: float, slack: float, saving: Saving) -> int:
    """A launch begins at a checkpoint, so one within the estimate's error is taken for it."""
    known = [*saving.run.checkpoint_folders, *(saving.scheduled or ())]
    known += [round(estimate / saving.every) * saving.every] if saving.every else []
    nearest = min(known, key=lambda step: abs(step - estimate), default=None)
    return min(saving.run.step, nearest if nearest and abs(nearest - estimate) <= slack else round(estimate))
