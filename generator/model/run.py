"""A training run as its files record it, before anything is judged. A fact that the files don't give is None."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from generator.model.history import BY_STEP, History, Timeline
from generator.model.predictions import NO_PREDICTIONS, Predictions
from generator.model.printed_scores import PrintedScore
from generator.model.quoted_tables import Notice
from generator.model.results import FINAL, Result
from generator.model.settings import ModelFiles, Settings

# What the config and the path say about a run.


@dataclass(frozen=True)
class Dataset:
    """The data that a run was evaluated on, as a model card names it."""

    type: str | None = None
    name: str | None = None
    config: str | None = None
    split: str | None = None


DATA_FILES = "files:"


class Stage(NamedTuple):
    """One of a notebook's trainings of one model, which was first trained in `first_cell`. `number` counts from 1."""

    first_cell: int
    number: int


class Identity(NamedTuple):
    """An identity says what a run is called and where it is, with what the config says about it.

    `board` is False for a run that is never ranked. `place` is the run's path, which is never published. A run
    `is_only_a_baseline` if it is not among the inputs, and was read to compare them with.
    """

    id: str
    name: str
    board: str | Literal[False] | None = None
    tags: tuple[str, ...] = ()
    notes: str = ""
    task: str | None = None
    dataset: Dataset | None = None
    place: str = ""
    is_only_a_baseline: bool = False
    images: tuple[str, ...] = ()  # patterns, relative to the run's folder
    group: str | None = None  # the user's label for the run's seed group
    parent: str | None = None  # the id of the run that it started from, as the config gives it
    project: str | None = None  # a digest of its tracker's project
    data_source: str | None = None  # what its notebook loads: a data set's name, or `DATA_FILES` and digests
    stage: Stage | None = None
    wanted_id: str = ""  # the id that a build into an empty folder may give it, unless its id is settled for good
    archived_files: str | None = None  # if it is in the archive: the folder there for its images
    ranked_at: str | None = None  # another file that holds the run, and better tells its rivals; never published
    distinction: str = ""  # the end of `name` that sets the run apart from others of that name, such as ` (seed 2)`

    @property
    def given_name(self) -> str:
        """The name that the run's owner gave it, which other runs may have too."""
        return self.name.removesuffix(self.distinction)

    @property
    def folder(self) -> str:
        """The folder that holds the run and its siblings."""
        return os.path.dirname(self.place)

    @property
    def page(self) -> str:
        return f"runs/{self.id}/index.html"

    @property
    def data(self) -> str:
        return f"runs/{self.id}/data.js"

    @property
    def examples(self) -> str:
        return f"runs/{self.id}/examples.js"


class Skipped(NamedTuple):
    """A run that could not be read. `source` may be published; `path` is whole, for the terminal."""

    source: str
    path: str
    reason: str


# What the run's files say.


Paradigm = Literal["supervised", "preference", "reinforcement"]

# The total reward, as TRL's trainers log it. The last two are its old PPOTrainer's.
TRAINING_REWARDS = ("reward", "objective/rlhf_reward", "env/reward_mean", "ppo/mean_scores")


@dataclass(frozen=True)
class Selection:
    """The Trainer's best metric and checkpoint, as its state records them. The two steps can differ."""

    value: float | None = None
    step: int | None = None
    checkpoint: int | None = None


@dataclass(frozen=True)
class TrainerNotes:
    """The fields of the Trainer's state that are not its log. Other records may give none of them."""

    eval_steps: int | None = None
    save_steps: int | None = None
    selection: Selection = Selection()


@dataclass(frozen=True)
class Run:
    """A run is all the records of one training, merged.

    `ended` is true if training is over, false if it is going on or was cut off, and None if the records don't show
    which.

    `trainer` is None unless the Hugging Face Trainer wrote the log. Only then may the Trainer's behaviour be assumed,
    such as logging a NaN loss as 0.0.

    Runs can share an output folder. Then `foreign_checkpoints` are the steps of the other runs' checkpoints there, and
    `owns_folder` is false if the weights at its top may be another run's.
    """

    history: History
    step: int
    ended: bool | None
    read_from: tuple[str, ...]
    trainer: TrainerNotes | None = None
    timeline: Timeline = BY_STEP
    max_steps: int | None = None
    epoch: float | None = None
    planned_epochs: float | None = None
    flos: float | None = None
    tokens: int | None = None
    settings: Settings = field(default_factory=dict)
    model: ModelFiles = field(default_factory=ModelFiles)
    checkpoint_folders: Mapping[int, str] = field(default_factory=dict)
    foreign_checkpoints: frozenset[int] = frozenset()
    owns_folder: bool = True
    records_saves: bool = False  # a state was read, which records what the Trainer saved and took for best
    records_latest_save: bool = False  # that state is as recent as the rest of the log, and is where it was saved
    has_final_files: bool = False  # a file was read that is only written along with the final weights
    has_stale_loss: bool = False  # each loss is the last one logged before an evaluation, and not a mean since then
    may_end_in_rerun: bool = False  # only a record elsewhere shows the end, and it may be that of a rerun
    has_stopped_early: bool = False  # its log says so, and gives no plan to compare its end with
    seconds_on_bar: float | None = None  # the whole training's time, as its finished progress bar shows it
    selected_on: str | None = None  # the key by which a loop other than the Trainer says that it chose its weights
    notices: tuple[Notice, ...] = ()
    unread_scores: tuple[PrintedScore, ...] = ()  # the most telling first
    filed_results: tuple[Result, ...] = ()  # from files of results; those in the log are in `history`
    predictions: Predictions = NO_PREDICTIONS

    def with_notices(self, *notices: Notice) -> "Run":
        return replace(self, notices=(*self.notices, *notices))

    @cached_property
    def results(self) -> list[Result]:
        """All that was measured after training. Where the log and a file differ, the log counts: it can't be stale."""
        logged = self.history.after_training
        results = []
        for result in self.filed_results:
            if result.weights != FINAL or logged.get(result.key, result.value) == result.value:
                results.append(result)
        filed_keys = {result.key for result in results if result.weights == FINAL}
        for key, value in logged.items():
            if key not in filed_keys:
                results.append(Result(key, value, examples=self.history.result_sizes.get(key)))
        return results

    @property
    def final_results(self) -> dict[str, float]:
        """What was measured on the weights that training ended with."""
        return {result.key: result.value for result in self.results if result.weights == FINAL}

    @cached_property
    def reward_key(self) -> str | None:
        """The key of the total reward, if this is reinforcement learning."""
        for key in TRAINING_REWARDS:
            if key in self.history.training:
                return key
        return None

    @property
    def training_key(self) -> str:
        """The key of the series that shows how training went: the reward if there is one, and else the loss."""
        return self.reward_key or "loss"

    @property
    def is_reinforcement(self) -> bool:
        return self.reward_key is not None

    @property
    def paradigm(self) -> Paradigm:
        if self.is_reinforcement:
            return "reinforcement"
        if "rewards/chosen" in self.history.training:
            return "preference"
        return "supervised"

    @property
    def counts_epochs(self) -> bool:
        """Whether the logged epochs are real. On streamed data a state plans none, and logs its share of the steps."""
        return bool(self.planned_epochs) or not self.records_saves

    @property
    def selection(self) -> Selection:
        """What the Trainer took for best; all unknown for another loop's log."""
        if self.trainer is None:
            return Selection()
        return self.trainer.selection
