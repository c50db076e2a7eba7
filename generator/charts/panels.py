"""Which charts a run's page has, in what order, and which of them shows each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from generator.analysis.rules import RULES
from generator.charts.description import PANEL_LOOKS
from generator.charts.figure_options import known_axes
from generator.charts.run_charts import RATE_KEYS
from generator.model import words
from generator.model.metrics import by_importance, describe
from generator.model.report import Layout, Log, Panel, Report, Section
from generator.model.rewards import reward_functions
from generator.model.run import Run

# Sharing out a run's series among charts, and what each chart says in words.


CROWDED = 24  # with more series than this left over, those that never change get a line of text and no chart
SETS_IN_A_CHART = len(PANEL_LOOKS) - 1  # the first look is for training


def drawable_keys(log: Log) -> list[str]:
    """The keys that have a finite value, those of training first."""
    history = log.run.history
    keys = dict.fromkeys([*history.training, *history.evaluation])
    return [key for key in keys if len(history.series(key).finite) > 0]


class Sheet:
    """The panels so far, and the families that still wait for one.

    A family is a metric with its namesakes from training and from each evaluation set. They share a chart. Training
    has seat 0 in it and each set a seat of its own, which decides its look in every chart.
    """

    def __init__(self, log: Log) -> None:
        self.panels: list[Panel] = []
        self.constants: list[tuple[str, str]] = []
        self._log = log
        self._family_of: dict[str, str] = {}
        self._waiting: dict[str, dict[str, int]] = {}  # by family, the seat of each key

        history = log.run.history
        prefix_of = {}
        seat_of = dict.fromkeys(history.evaluation, 1)
        for seat, eval_set in enumerate(history.eval_sets, start=1):
            prefix_of.update(dict.fromkeys(eval_set.keys, eval_set.prefix))
            seat_of.update(dict.fromkeys(eval_set.keys, seat))
        for key in drawable_keys(log):
            family = key.removeprefix(prefix_of.get(key, "eval") + "_")
            self._family_of[key] = family
            seats = self._waiting.setdefault(family, {})
            seats[key] = seat_of.get(key, 0)

    def add(self, section: Section, key: str, parts: Sequence[str] = ()) -> None:
        """Gives the key's family its panels, if it is still waiting. The series under `parts` join it there."""
        family = self._family_of.get(key, key)
        seats = self._waiting.pop(family, {})
        if not seats:
            return
        title = self._title(family, list(seats))
        for part in parts:
            if self._take(part):
                seats[part] = max(seats.values()) + 1
        self._add_panels(section, title, seats)

    def add_together(self, section: Section, title: str, families: Sequence[str]) -> None:
        """Gives those of the families that are still waiting one panel."""
        keys: list[str] = []
        for family in families:
            keys += self._waiting.pop(family, {})
        self._add_panels(section, title, {key: seat for seat, key in enumerate(keys)})

    def add_the_rest(self) -> None:
        is_crowded = len(self._waiting) > CROWDED
        for family in sorted(self._waiting, key=str.lower):
            keys = list(self._waiting[family])
            values = self._log.run.history.series(keys[0]).values
            is_constant = len(keys) == 1 and len(values) > 1 and values.min() == values.max()
            if is_crowded and is_constant and self.panels:
                self.constants.append((keys[0], words.setting(float(values[0]))))
            else:
                self.add("rest", keys[0])

    def _take(self, key: str) -> bool:
        """Takes one key out of its family, and says whether it was still waiting."""
        family = self._family_of.get(key, key)
        seats = self._waiting.get(family, {})
        if key not in seats:
            return False
        del seats[key]
        if not seats:
            del self._waiting[family]
        return True

    def _title(self, family: str, keys: Sequence[str]) -> str:
        if len(keys) == 1:
            return words.capital(self._log.name(keys[0]))
        return words.capital(describe(family).label.removeprefix("training "))

    def _add_panels(self, section: Section, title: str, seats: Mapping[str, int]) -> None:
        """One panel, or several if the looks don't suffice. The page's first panel leads in any case."""
        charts = _share_out(seats)
        for number, looks in enumerate(charts, start=1):
            numbered_title = title
            if len(charts) > 1:
                numbered_title = f"{title} ({number} of {len(charts)})"
            summary = " ".join(_in_words(self._log, key) for key in looks)
            panel_section = section
            if not self.panels:
                panel_section = "lead"
            self.panels.append(Panel(panel_section, numbered_title, tuple(looks), tuple(looks.values()), summary))


def _share_out(seats: Mapping[str, int]) -> list[dict[str, int]]:
    """For each chart, its keys with the index of their looks."""
    charts: dict[int, dict[str, int]] = {}
    for key, seat in sorted(seats.items(), key=lambda pair: pair[1]):
        chart_index = 0
        look_index = 0
        if seat > 0:
            chart_index = (seat - 1) // SETS_IN_A_CHART
            look_index = (seat - 1) % SETS_IN_A_CHART + 1
        charts.setdefault(chart_index, {})[key] = look_index
    return list(charts.values())


def _in_words(log: Log, key: str) -> str:
    series = log.measured(key)
    timeline = log.run.timeline
    name = words.capital(log.name(key))
    first = f"{words.number(series.value(0))} at {timeline.place(series.step(0))}"
    if len(series) == 1:
        return f"{name} is {first}."
    last = f"{words.number(series.value(-1))} at {timeline.place(series.step(-1))}"
    low = words.number(float(series.values.min()))
    high = words.number(float(series.values.max()))
    return f"{name} goes from {first} to {last}, within {low} and {high}."


# Which charts a run's page has, and in what order.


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


# Which of a run's charts shows each finding best.


def chart_of_rule(report: Report, rule: str) -> int:
    """The index of the panel with the evidence for a rule. It is the leading one unless another is better."""
    for key in RULES[rule].chart(report):
        for index, panel in enumerate(report.layout.panels):
            if key in panel.keys:
                return index
    return 0
