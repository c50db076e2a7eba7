"""Which charts a run's page has, and in what order."""

from dataclasses import replace

from generator.charts.figure_axis import known_axes
from generator.charts.run_charts import RATE_KEYS
from generator.charts.sheet import Sheet
from generator.model.metrics import by_importance
from generator.model.panel import Layout
from generator.model.report import Report
from generator.model.rewards import reward_functions
from generator.model.run import Run

TASK_METRICS = 4  # evaluation's metrics are filled up to this many with those of training

OPTIMISER_KEYS = (*RATE_KEYS, "grad_norm")
PREFERENCE_KEYS = ("rewards/chosen", "rewards/rejected")

# TRL's names, which differ between its trainers and its versions.
SPREAD_KEYS = ("reward_std", "frac_reward_zero_std", "env/reward_std")
TRUNCATION_KEYS = ("completions/clipped_ratio",)
LENGTH_KEYS = ("completions/mean_length", "completion_length")
KL_KEYS = ("kl", "objective/kl")
ENTROPY_KEYS = ("entropy", "objective/entropy")
_RLHF_REWARD_PARTS = ("objective/scores", "objective/non_score_reward")


def with_panels(report: Report) -> Report:
    """The report with its layout, in which every series has a place."""
    run = report.log.run
    sheet = Sheet(report.log)
    if run.reward_key:
        _add_reinforcement(sheet, report, run.reward_key)
    else:
        _add_supervised(sheet, report)
    sheet.add_the_rest()
    layout = Layout(tuple(sheet.panels), tuple(sheet.constants), run.history.unplotted_keys, known_axes(run))
    return replace(report, layout=layout)


def _add_supervised(sheet: Sheet, report: Report) -> None:
    """The loss, the task's metrics, and the optimiser's."""
    sheet.add("lead", "loss")
    for key in _task_keys(report):
        sheet.add("task", key)
    sheet.add_together("task", "Chosen and rejected rewards", PREFERENCE_KEYS)
    for key in OPTIMISER_KEYS:
        sheet.add("optimiser", key)


def _add_reinforcement(sheet: Sheet, report: Report, reward_key: str) -> None:
    """The reward, and then what explains it. The loss comes last: it is near zero whether or not the run learns."""
    sheet.add("lead", reward_key, parts=_reward_parts(report.log.run))
    for key in (*SPREAD_KEYS, *TRUNCATION_KEYS, *LENGTH_KEYS):
        sheet.add("completions", key)
    for key in (*KL_KEYS, *ENTROPY_KEYS):
        sheet.add("policy", key)
    sheet.add_together("task", "Chosen and rejected rewards", PREFERENCE_KEYS)
    for key in _task_keys(report):
        if report.log.metrics[key].kind != "loss":
            sheet.add("task", key)
    for key in (*OPTIMISER_KEYS, "loss", "eval_loss"):
        sheet.add("optimiser", key)


def _reward_parts(run: Run) -> list[str]:
    """The keys of what the total reward is made of."""
    training = run.history.training
    if run.reward_key != "reward":
        return [key for key in _RLHF_REWARD_PARTS if key in training]
    return list(reward_functions(training).values())


def _task_keys(report: Report) -> list[str]:
    """The headline metric, the main ones of evaluation, and some of training if there is room."""
    log = report.log
    keys = []
    if report.scoring_in_log.headline:
        keys.append(report.scoring_in_log.headline.key)
    if report.evaluations:
        keys += [metric.key for metric in report.evaluations.metrics]
    in_training = [log.metrics[key] for key in log.run.history.training]
    judged = by_importance(metric for metric in in_training if metric.kind == "task" and metric.direction)
    room = max(0, TASK_METRICS - len(keys))
    return keys + [metric.key for metric in judged[:room]]
