"""Which step's weights lie in a model's folder. Where nothing tells, the step is asked for and never guessed."""

from dataclasses import dataclass

from generator.formats.layout import ARGUMENTS, checkpoint_step
from generator.model import words
from generator.model.errors import ReportError
from generator.model.report import Report
from generator.model.run import Run
from generator.model.timeline import TICKS_PER_EPOCH
from generator.publishing.model_folder import ModelFolder


@dataclass(frozen=True)
class Stated:
    """What the user says of the weights: their step or, for a log that has no steps, their epoch."""

    step: int | None
    epoch: float | None
    is_from_card: bool = False  # it was said to an earlier `card` command

    @property
    def is_given(self) -> bool:
        return self.step is not None or self.epoch is not None

    @property
    def ground(self) -> str:
        option = "--step" if self.step is not None else "--epoch"
        if self.is_from_card:
            return f"as the card already says; if they are others, say so with {option}"
        return f"as {option} says"


@dataclass(frozen=True)
class Shipped:
    """The step of the weights, and the `ground` on which that is known, in words."""

    step: int
    ground: str


def find_shipped(report: Report, folder: ModelFolder, stated: Stated, sign_of_another_run: str | None) -> Shipped:
    """The weights in `folder`. Raises ReportError where the user must say which they are."""
    run = report.log.run
    if not stated.is_given:
        if sign_of_another_run:
            remedy = f"check RUN and --into, or insist with {_option(run)}"
            raise ReportError(f"{folder.path}: {sign_of_another_run}; {remedy}")
        _check_whole_log(folder, run)
    if stated.epoch is not None:
        return Shipped(_step_of_epoch(run, stated.epoch), stated.ground)

    shipped = _as_named(folder, stated) or _as_recorded(folder)
    if shipped is None:
        return _as_training_ended(report, folder)
    if not run.timeline.has_steps:
        cause = f"its weights are from step {shipped.step} ({shipped.ground}), but the run's log has only epochs"
        raise ReportError(f"{folder.path}: {cause}; say which epoch that is with --epoch")
    if shipped.step > run.step:
        cause = f"step {shipped.step} ({shipped.ground}) is past the run's last step, {run.step}"
        raise ReportError(f"{folder.path}: {cause}; check RUN and --step")
    return shipped


def shown_final_step(report: Report, folder: ModelFolder) -> int | None:
    """Return the step of the weights that training ended with, unless its end is only inferred.

    A log that was saved along with the weights shows how far training had got by then, and so needs no such end.
    """
    was_saved_at_end = any(log.step == report.progress.step for log in folder.logs.values())
    if report.progress.status_evidence == "inferred" and not was_saved_at_end:
        return None
    return report.weights.final_step


def _option(run: Run) -> str:
    """The option that names a place in this run."""
    if run.timeline.has_steps:
        return "--step"
    return "--epoch"


def _check_whole_log(folder: ModelFolder, run: Run) -> None:
    """RUN may be an early checkpoint of the run whose later weights the folder holds."""
    if not run.timeline.has_steps:
        return
    for name, log in folder.logs.items():
        if log.timeline.has_steps and log.step > run.step:
            cause = f"its {name} goes on to step {log.step}, and RUN's log ends at step {run.step}"
            raise ReportError(f"{folder.path}: {cause}; give this folder as RUN, or insist with --step")


def _step_of_epoch(run: Run, epoch: float) -> int:
    """Return the step of this epoch. Pages round epochs, so it means a logged one that is printed the same."""
    timeline = run.timeline
    if timeline.has_steps:
        raise ReportError("--epoch is for a log that has no steps, and this run's has them; give --step instead")
    step = round(epoch * TICKS_PER_EPOCH)
    logged_steps = {run.step}
    for series in run.history.evaluation.values():
        logged_steps.update(series.steps.tolist())
    nearest_step = min(sorted(logged_steps), key=lambda logged_step: abs(logged_step - step))
    if timeline.figure(nearest_step) == timeline.figure(step):
        step = nearest_step
    if step > run.step:
        raise ReportError(f"{timeline.place(step)} is past the run's end, {timeline.place(run.step)}; check --epoch")
    return step


def _as_named(folder: ModelFolder, stated: Stated) -> Shipped | None:
    """The step that `--step` or the folder's name gives."""
    named_step = checkpoint_step(folder.path.resolve().name)
    is_overruled = stated.is_from_card and named_step is not None  # the card was copied into a checkpoint
    if stated.step is not None and not is_overruled:
        if named_step is not None and named_step != stated.step:
            conflict = f"its name says step {named_step}, and --step says {stated.step}"
            raise ReportError(f"{folder.path}: {conflict}; leave --step out")
        return Shipped(stated.step, stated.ground)
    if named_step is not None:
        return Shipped(named_step, "going by the folder's name")
    return None


def _as_recorded(folder: ModelFolder) -> Shipped | None:
    """The step of a checkpoint that was copied under another name. Only a checkpoint's state lacks the totals."""
    if folder.state is None or folder.state.history.totals:
        return None
    return Shipped(folder.state.step, "going by the checkpoint state in the folder")


def _as_training_ended(report: Report, folder: ModelFolder) -> Shipped:
    run = report.log.run
    question = f"say which {run.timeline.unit} they are from with {_option(run)}"
    if not folder.vouches_for(run):
        stranger = folder.checkpoint_of_another_run(run)
        if stranger:
            cause = f"two runs share it ({stranger} is the other's), and nothing tells whose weights lie at its top"
            raise ReportError(f"{folder.path}: {cause}; check RUN, and {question}")
    final_step = shown_final_step(report, folder)
    if final_step is None:
        raise ReportError(f"{folder.path}: {_why_unsure(report)}; {question}")
    ground = f"what training held at its end; if they are others, say so with {_option(run)}"
    return Shipped(final_step, ground)


def _why_unsure(report: Report) -> str:
    run = report.log.run
    last = run.timeline.place(run.step)
    if run.trainer is None:
        return f"the run's log reaches {last}, and doesn't tell which weights were saved"
    if not run.ended or report.weights.final_step is not None:  # with a final step, the end is only inferred
        return f"the run's log reaches {last} and doesn't show that training ended there, so its weights may be others"

    choices = f"its weights may be the last ({last}) or those that the Trainer took for best"
    if "load_best_model_at_end" in run.settings:
        return f"{choices}, whose step the run's records don't tell{_hint_at_best(report)}"
    return f"{choices}{_hint_at_best(report)}, and no {ARGUMENTS} tells which"


def _hint_at_best(report: Report) -> str:
    """The best evaluation in brackets, if it is not the last. The Trainer may have gone by another metric."""
    metric = report.scoring_in_log.headline
    best = report.scoring_in_log.best_evaluation
    if metric is None or best is None or best.step == report.progress.step:
        return ""
    place = report.progress.timeline.place(best.step)
    return f" ({metric.label} was best at {place}: {words.number(best.value)})"
