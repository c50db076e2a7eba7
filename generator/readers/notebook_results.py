"""Tie the scores that a notebook prints after its trainings to the training, and the data, that they measured.

The order of the cells gives the first guess. The code corrects that guess, by its variables and the weights it loads.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from generator.model.main_metrics import as_figure, canonical_name, is_same_figure, rounds_to
from generator.model.metrics import describe
from generator.model.results import SCORES_WITHOUT_SPLIT
from generator.model.run import Run
from generator.readers.base import Record, with_results
from generator.readers.comparisons.matching import is_same_score, name_key
from generator.readers.loops import is_score
from generator.readers.loops.launches import split_launches
from generator.readers.loops.layouts import Split, is_quality
from generator.readers.loops.lines import ESCAPE_CODE, Line, parse_lines
from generator.readers.names import models_in, name_other_models, parse_name, phases_in
from generator.readers.naming.clues import SCRIPT
from generator.readers.notebook_code import (
    ARGUMENTS,
    ValidationData,
    after_training,
    fitted_variables,
    splits_in,
    statements,
    trained_variables,
    trains_in_stages,
    with_holdout_as_test,
    without_comments,
)
from generator.readers.notebook_figures import with_named_figures
from generator.readers.notebook_labels import after_last_epoch, without_own_name, without_rivals
from generator.readers.notebook_outputs import (
    EXACT_FIGURE,
    MOST_CHARACTERS,
    held_out_part,
    with_scores_as_lines,
    without_reports_of,
)
from generator.readers.notebook_turns import parts, turns

if TYPE_CHECKING:
    from generator.readers.notebook import Cell

Value = TypeVar("Value")

# Which training, and which data, a cell measures

MOST_CELLS_TO_LOADING = 4  # of code, from a training to the cell that loads its weights

_MEASURES = re.compile(r"(?:predict|evaluat|test|generate)\w{0,40}+\(|\.eval\(")
_ANNOUNCED_DATA = re.compile(r"(?i)\b(validation|test|train(?:ing)?) (?:set|data|split|metrics)\b")  # in an output
_OTHER_WEIGHTS = re.compile(
    r"(?i)before (?:fine|train)|untrained|zero.?shot|quanti[sz]ed|pruned|base model|ensemble|voting"
)
_PLACE = r"""(?:\w++ ?= ?)?(f?["'][^"'\n]{1,200}+["']|[\w.]++)"""  # a path, or a variable that holds one
_SAVED = re.compile(
    r"(?:\bsave(?:_\w++)?\((?:[\w.]++(?:\(\))?, *+(?!\w+=))?|(?:Checkpoint|push_to_hub)\(|(?=output_dir))"
    rf"\s*+{_PLACE}"
)
_LOADED = re.compile(
    rf"(?:(?<!okenizer)(?<!rocessor)(?<!onfig)\.(from_pretrained)|\bload_(?:weights|model)|torch\.load)\(\s*+{_PLACE}"
)
_ADAPTER = re.compile(rf"\bPeftModel\w*+\.from_pretrained\(\s*+(?:model ?= ?)?[\w.]++,\s*+{_PLACE}")
_FILLED = re.compile(r"(?<![\w.])(\w++)\.load_(?:state_dict|weights)\(.*+")  # a variable whose weights are replaced
_CHANGES_WEIGHTS = re.compile(r"quantize|prune")
_FILE_STEM = re.compile(r"""(?<=["'/])([\w-]++)(?:\.\w++)*+["']\s*+[,)]""")  # in a path that is spelled out
_MAKES_MODEL = re.compile(r"load_model\(|Model\w{0,40}+\.from_pretrained\(")
_SAVING_LINE = re.compile(r"(?m)^.*\b(?:save|push_to_hub).*")
_CALLBACK = re.compile(rf"\b(\w++) ?= ?[\w.]{{0,60}}Checkpoint\(\s*+{_PLACE}")
_PASSED_CALLBACKS = re.compile(r"callbacks ?= ?\[([^\]]{0,500}+)")
_NAMED_PATH = re.compile(r"""\b(\w++) ?= ?(f?["'][^"'\n]{1,200}+["'])""")
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*+(\w++)(?:, ?\w++)*+ ?=(?!=)((?:[^\n(]|\((?:[^()]|\([^()]*+\))*+\))*+)")
_GIVEN_MODEL = re.compile(r"(?<=rainer\()\s*+(?:model ?= ?)?(\w++)")
_VARIABLE = re.compile(r"(?<![\w.])\w++(?! ?=[^=\n]*,)")  # and no argument's name
_MODEL_VARIABLE = re.compile(r"(?i)model|net$|trainer|teacher|student|clf|classifier")
_MEASURED_VARIABLE = re.compile(r"(?<![\w.])(\w++)(?:\.(?:evaluate|predict\w*+|eval)\(|,\s*+\w*test)")


_OUTCOME_VARIABLE = re.compile(r"(?i)pred|prob|acc|score|res|metric|eval|mse|mae|f1|dice|iou")
_OF_ANY_MODEL = re.compile(r"(?i)true|label|target|actual|hist|^(?:_|y_?test|test_y)$")
_SET_VARIABLES = re.compile(r"(?m)^[ \t]*+(?:for )?\(?(\w++(?:, ?\w++)*+)\)?(?: ?[-+]?=(?!=)| in |\[|\.append\()")
_PLAIN_ASSIGNMENT = re.compile(r"(?m)^(\w++(?:, ?\w++)*+) ?=(?!=)((?:.|\n(?=[ \t)\]}]))*+)")
_WEIGHTS_FILE = re.compile(r"""["'][^"'\n{]{1,200}\.(?:pth?|h5|keras|ckpt)["']""")


class Measurement(NamedTuple):
    """A cell's output that is about one training. `split` is the prefix of its data's keys, if the code shows that."""

    training: int  # its index
    cell: "Cell"
    text: str
    split: str = ""
    variables: frozenset[str] = frozenset()  # those of the training that the cell uses
    is_sure: bool = False  # more than the order of the cells shows the training
    is_shared: bool = False  # the cell measures other models too
    is_in_turn: bool = False  # and their measurements come in the order of its output
    is_no_test: bool = False  # the code measures validation data, whatever the output or a variable calls it


class _Outcome(NamedTuple):
    """What a variable such as `lstm_preds` or `cnn_acc` holds: whose predictions or scores, and on which data."""

    training: int
    splits: set[str]


class _Models:
    """Follows a notebook's code, and keeps track of which training each variable and each saved file holds."""

    def __init__(self) -> None:
        self.latest: int | None = None  # the training that a cell is about, unless its code shows otherwise
        self._variables: dict[str, int | None] = {}
        self._outcomes: dict[str, _Outcome] = {}
        self._files: dict[str, int | None] = {}
        self._paths: dict[str, str] = {}  # by the variables that hold them
        self._code_above: list[str] = []
        self._unused_callbacks: dict[str, str] = {}  # where each saves, by its variable
        self._cells_since_training = 0

    def take_trainings(self, indices: Sequence[int], code: str, setup: str) -> None:
        """Note a cell's trainings. `setup` is the code since the previous training, up to this cell's end."""
        self.latest = indices[-1] if len(indices) == 1 or trains_in_stages(statements(code), len(indices)) else None
        self._cells_since_training = 0
        self._code_above.append(code)
        self._paths |= dict(_NAMED_PATH.findall(code))
        self._follow_assignments(statements(code), None)
        names = trained_variables(statements(code))
        if "callbacks" in code:  # those of a model's earlier stage may go on saving into the same files
            stages = {self._variables.get(name) for name in names}
            self._files |= {path: None for path, owner in self._files.items() if owner in stages}
        self._variables |= dict.fromkeys(names, self.latest)
        if len(names) == len(indices):
            self._variables |= dict(zip(names, indices, strict=True))
        for name, value in dict(_ASSIGNMENT.findall(statements(setup))).items():
            if name in names and (given := _GIVEN_MODEL.search(value)):
                self._variables[given[1]] = self._variables[name]
            elif _MODEL_VARIABLE.search(name) and (trained := _sole(set(trained_variables(value)) & set(names))):
                self._variables[name] = self._variables[trained]  # as in `trainer = train(model, data)`
        planned = "\n".join(re.findall(r"(?:output_dir|Checkpoint\(\s*+).*", setup))
        self._note_saved(f"{planned}\n{code}", _sole(indices))
        if not _LOADED.search(code):  # as in `train(model, save_path="best.pt")`
            named = map(self._path, _WEIGHTS_FILE.findall(statements(code)))
            self._files |= dict.fromkeys(named, _sole(indices))
        self._unused_callbacks |= dict(_CALLBACK.findall(setup))
        passed = re.findall(r"\w+", " ".join(_PASSED_CALLBACKS.findall(code)))
        for name in self._unused_callbacks.keys() & passed:  # it may have been made before another training
            self._files[self._path(self._unused_callbacks.pop(name))] = _sole(indices)

    def take_other_cell(self, code: str, text: str) -> bool:
        """Set `latest` to the training that this cell is about. Tell whether the cell loads that training's weights."""
        own = statements(code)
        self._cells_since_training += bool(own)
        self._paths |= dict(_NAMED_PATH.findall(code))
        trained = trained_variables(own)
        self._variables |= dict.fromkeys(trained)
        loaded = self._take_loading(own, code if _MEASURES.search(own) else own)
        self._code_above.append(code)

        measured = set(filter(_MODEL_VARIABLE.search, _MEASURED_VARIABLE.findall(own)))
        strangers = [name for name in measured - self._variables.keys() if "best" not in name]
        owners = self.used_in(own).keys()
        if (
            trained
            or fitted_variables(code)
            or _OTHER_WEIGHTS.search(text)
            or (strangers and self.latest in self._variables.values())
        ):
            self.latest = None
        elif loaded or (owners and (measured or _MEASURES.search(own) or None in owners)):
            self.latest = _sole(loaded or owners)
        self._note_saved("\n".join(_SAVING_LINE.findall(own)), self.latest)
        return bool(loaded)

    def _take_loading(self, own: str, code: str) -> set[int | None]:
        """Follow a cell's `own` statements, and return the trainings whose weights the `code` that it runs loads."""
        before_loading = own[: first.start()] if (first := _LOADED.search(own)) else ""
        assigned = {name for name, _ in _ASSIGNMENT.findall(before_loading) if name in self._variables}
        for line in () if assigned else _SAVING_LINE.findall(before_loading):
            self._note_saved(line, _sole(self.used_in(line)))

        filled = {call[1]: call[0] for call in _FILLED.finditer(own)}
        code = _ASSIGNMENT.sub(lambda made: "" if made[1] in filled else made[0], code)  # that gives only the shape
        loaded = {self._owner_of(*found) for found in _LOADED.findall(code)}
        adapters = {self._owner_of("from_pretrained", place) for place in _ADAPTER.findall(own)}
        new_calls = [call for name, call in filled.items() if name not in self._variables]
        if new_calls and (_CHANGES_WEIGHTS.search(own) or not all(map(self._may_be_saved_here, new_calls))):
            loaded.add(None)
        self._follow_assignments(own, _sole(loaded), _sole(adapters))
        for name, call in filled.items() if loaded and not adapters else ():
            file = _LOADED.search(call) if len(loaded) > 1 and not _CHANGES_WEIGHTS.search(own) else None
            self._variables[name] = self._files.get(self._path(file[2])) if file else _sole(loaded)
        return adapters or loaded  # the model that an adapter is put on is not measured itself

    def _may_be_saved_here(self, call: str) -> bool:
        """Tell whether the code above names the file that this call loads. A path in a variable may be any file."""
        stem = _FILE_STEM.search(call)
        return stem is None or any(stem[1] in code for code in self._code_above)

    def used_in(self, code: str) -> dict[int | None, frozenset[str]]:
        """Return the models' variables that the code uses, by the training that each holds."""
        used = self._variables.keys() & _VARIABLE.findall(code)
        return _by_training({name: self._variables[name] for name in used})

    def outcomes_in(self, code: str) -> dict[str, _Outcome]:
        """Return the variables with earlier cells' predictions or scores that the code uses as they are."""
        changed = re.findall(r"\w+", " ".join(_SET_VARIABLES.findall(code)))
        used = (self._outcomes.keys() & _VARIABLE.findall(code)) - set(changed)
        return {name: self._outcomes[name] for name in used} if any(map(_OUTCOME_VARIABLE.search, used)) else {}

    def note_outcomes(self, code: str, measuring: str) -> None:
        """Forget the variables that a cell changes, and note those that its `measuring` part takes from a model."""
        for name in re.findall(r"\w+", " ".join(_SET_VARIABLES.findall(code))):
            self._outcomes.pop(name, None)
        if _LOADED.search(measuring):
            return  # a variable may hold several models in turn
        for targets, value in _PLAIN_ASSIGNMENT.findall(measuring):
            earlier = self.outcomes_in(value).values()
            owner = _sole({*self.used_in(value), *(one.training for one in earlier)})
            splits = splits_in(value) or {split for one in earlier for split in one.splits}
            for name in filterfalse(_OF_ANY_MODEL.search, re.findall(r"\w+", targets)):
                if owner is not None and name not in self._variables:
                    self._outcomes[name] = _Outcome(owner, splits)

    def _owner_of(self, from_pretrained: str, place: str) -> int | None:
        """Return the training that saved these weights. A Hub model is none's, unless the notebook pushed it.

        An unknown file is the only training's, or that of one just above. Further down it may be the best of several.
        """
        folder = re.sub(r"/checkpoint-\d+$", "", self._path(place))
        is_latest = self.latest == 0 or self._cells_since_training <= MOST_CELLS_TO_LOADING
        return self._files.get(folder, self.latest if is_latest and not from_pretrained else None)

    def _path(self, place: str) -> str:
        return self._paths.get(place, place).strip("\"'").removeprefix("./").rstrip("/")

    def _note_saved(self, code: str, training: int | None) -> None:
        self._files |= dict.fromkeys(map(self._path, _SAVED.findall(code)), training)

    def _follow_assignments(self, code: str, loaded: int | None, adapter: int | None = None) -> None:
        """Give a model's variable the training whose weights it is assigned, or none if it is assigned a new model."""
        for name, value in _ASSIGNMENT.findall(code):
            is_model = name in self._variables or _MODEL_VARIABLE.search(name) or _MAKES_MODEL.search(value)
            if value.rstrip().endswith(",") or not is_model:
                continue  # an argument, or no model
            sources = {self._variables[word] for word in re.findall(r"\w+", value) if word in self._variables}
            if _ADAPTER.search(value):
                self._variables[name] = adapter
            elif loaded is None and (found := _LOADED.search(value)):  # the cell may load several models
                self._variables[name] = self._files.get(self._path(found[2]))
            elif _LOADED.search(value) or (loaded is not None and name in self._variables):
                self._variables[name] = loaded
            elif len(sources) == 1 or name in self._variables:
                self._variables[name] = _sole(sources)


def measurements(trained_in: Sequence[int], cells: Sequence["Cell"]) -> Iterator[Measurement]:
    """Yield each later cell that is about one training. `trained_in` has the number of each training's cell."""
    indices = defaultdict(list)
    for index, number in enumerate(trained_in):
        indices[number].append(index)
    models = _Models()

    def is_under_other_model(cell: "Cell") -> bool:
        trained_under = "" if models.latest is None else cells[trained_in[models.latest] - 1].heading
        return name_other_models(cell.heading, trained_under)

    setup = []
    validation = ValidationData()
    is_no_test = False
    splits: set[str] = set()  # of the latest predictions, which a later cell may score
    codes = with_holdout_as_test([without_comments(cell.code) for cell in cells])
    for cell in _in_running_order(cells, trained_in) if trained_in else ():
        code = codes[cell.number - 1]
        setup.append(code)
        validation.take(code)
        if cell.number in indices:
            models.take_trainings(indices[cell.number], code, "\n".join(setup))
            setup, splits = [], splits_in(after_training(code))
            splits = splits or splits_in(validation.after_each_training(code))
            count = len(indices[cell.number])
            has_own_variables = len(trained_variables(statements(code))) == count > 1
            measuring = statements(code) if has_own_variables else after_training(code) if count == 1 else ""
            models.note_outcomes(statements(code), measuring)
            is_no_test = validation.is_all_measured(after_training(code))
            if models.latest is not None:
                text, split = cell.text_after_table, _sole(splits)
                yield Measurement(models.latest, cell, text, split or "", is_sure=True, is_no_test=is_no_test)
            shared = list(_after_several(cell, code, models)) if has_own_variables and len(cell.outputs) == 1 else []
            yield from (one._replace(is_no_test=is_no_test) for one in shared)
            continue
        if code and (is_under_other_model(cell) or _runs_script_on_other_model(cell, models.latest, trained_in, cells)):
            models.latest = None
        is_loaded = models.take_other_cell(code, cell.text)
        own = statements(code)
        used = models.used_in(own)
        named_splits = splits_in(own) or validation.splits_of_functions(own)
        if not (used or is_loaded or _measures_anew(own, cell.text)) and (outcomes := models.outcomes_in(own)):
            used = _by_training({name: one.training for name, one in outcomes.items()})
            named_splits = named_splits or {split for one in outcomes.values() for split in one.splits}
            models.latest = _sole(used)
        titled = None if used or is_loaded else _training_titled(cell, trained_in, cells)
        models.latest = models.latest if titled is None else titled
        models.note_outcomes(own, own)
        if uses_data := used or _MEASURES.search(own) or named_splits:
            splits = named_splits
        is_no_test = validation.is_all_measured(own) if uses_data or validation.bodies_called_in(own) else is_no_test
        named = with_named_figures(cell.text, code, validation.bodies_called_in(own))
        shared = list(_of_several(cell, named, used, _sole(splits) or "", is_loaded=is_loaded))
        if any(not one.is_shared for one in shared):
            models.latest = None
        if models.latest is not None:
            variables = used.get(models.latest, frozenset())
            is_sure = is_loaded or bool(variables)
            if is_sure or not is_under_other_model(cell):
                text = held_out_part(named, code)
                split = _sole(splits) or _sole(phases_in(" ".join(_ANNOUNCED_DATA.findall(text))))
                yield Measurement(models.latest, cell, text, split or "", variables, is_sure, is_no_test=is_no_test)
        else:
            yield from (one._replace(is_no_test=is_no_test) for one in shared)


def _in_running_order(cells: Sequence["Cell"], trained_in: Sequence[int]) -> list["Cell"]:
    """Move below a training the cells that ran straight after it, though they stand above every training."""
    counts = [cell.execution for cell in cells if cell.execution]
    if len(set(counts)) < len(counts):
        return list(cells)  # they are of several sessions
    above = {cell.execution: cell for cell in cells[: min(trained_in) - 1]}
    places = {}
    for number in trained_in:
        execution = cells[number - 1].execution
        while execution and (execution := execution + 1) in above:
            places[above[execution].number] = (number, execution)
    return sorted(cells, key=lambda cell: places.get(cell.number, (cell.number, 0)))


def _runs_script_on_other_model(
    cell: "Cell", training: int | None, trained_in: Sequence[int], cells: Sequence["Cell"]
) -> bool:
    """Tell whether the cell runs a script whose command or output names another model than the training's code."""
    if training is None or not SCRIPT.search(cell.code):
        return False
    return name_other_models(f"{cell.code}\n{cell.text[:MOST_CHARACTERS]}", cells[trained_in[training] - 1].code)


def _by_training(owners: Mapping[str, int | None]) -> dict[int | None, frozenset[str]]:
    return {owner: frozenset(name for name in owners if owners[name] == owner) for owner in owners.values()}


def _measures_anew(code: str, text: str) -> bool:
    """Tell whether a cell's scores may be of something other than the predictions that it takes from earlier cells."""
    return bool(trained_variables(code) or ".predict(" in code or _OTHER_WEIGHTS.search(f"{code}\n{text}"))


def _training_titled(cell: "Cell", trained_in: Sequence[int], cells: Sequence["Cell"]) -> int | None:
    """Return the only training with the cell's heading, if the cell opens a later section of that name and measures."""
    if not (models_in(cell.heading) and _MEASURES.search(statements(cell.code))):
        return None
    if trained_variables(statements(cell.code)) or fitted_variables(cell.code) or _OTHER_WEIGHTS.search(cell.text):
        return None
    above = next((other for other in reversed(cells[: cell.number - 1]) if other.code), cell)
    title = name_key(cell.heading)
    alike = [index for index, number in enumerate(trained_in) if name_key(cells[number - 1].heading) == title]
    is_later_section = above.heading != cell.heading and len(alike) == 1 and trained_in[alike[0]] < cell.number
    return alike[0] if is_later_section else None


def _of_several(
    cell: "Cell", text: str, used: Mapping[int | None, frozenset[str]], split: str, *, is_loaded: bool
) -> Iterator[Measurement]:
    """Yield each training's own part of a cell that measures several, and then the whole cell for each."""
    if len(used) < 2 or _OTHER_WEIGHTS.search(cell.text):
        return
    in_turn = _in_turn(used, statements(cell.code))
    owners = [owner for owner, _ in in_turn]
    texts = parts(held_out_part(text[-MOST_CHARACTERS:], cell.code), [names for _, names in in_turn])
    for owner, text in zip(owners, texts, strict=False):
        if owner is not None:
            yield Measurement(owner, cell, text, split, is_sure=True)
    for owner in owners or (() if is_loaded else used):
        if owner is not None:
            yield Measurement(
                owner, cell, cell.text, split, used[owner], is_sure=True, is_shared=True, is_in_turn=bool(owners)
            )


def _after_several(cell: "Cell", code: str, models: _Models) -> Iterator[Measurement]:
    """Yield each training's part of what a cell prints after the last of them, as if a cell of its own did."""
    closing = after_training(code)
    ending = cell._replace(code=closing, outputs=[after_last_epoch(cell.text)])
    used, splits = models.used_in(closing), splits_in(closing)
    if len(used) < 2:
        outcomes = models.outcomes_in(closing)
        used = _by_training({name: one.training for name, one in outcomes.items()})
        splits = splits or {split for one in outcomes.values() for split in one.splits}
    yield from _of_several(ending, with_named_figures(ending.text, closing), used, _sole(splits) or "", is_loaded=False)


def _in_turn(used: Mapping[int | None, frozenset[str]], code: str) -> list[tuple[int | None, str]]:
    """Return the training and the variables of each model, in the order in which the code measures them."""
    names = {
        variable: variable if owner is None else " ".join(sorted(variables))
        for owner, variables in used.items()
        for variable in variables
    }
    owners = {names[variable]: owner for owner, variables in used.items() for variable in variables}
    return [(owners[name], name) for name in turns(code, names)]


def _sole(values: Collection[Value]) -> Value | None:
    return next(iter(values)) if len(values) == 1 else None


# The scores in a cell's output

_VALIDATION = re.compile(r"(?i)(?<![a-z])(?:val|dev(?![a-z]))(?!ue)")
_TRAINERS_ROW = re.compile(r"\{(?=[^{}]{0,5000}?(?:_runtime'|'epoch'|'step'))[^{}]{0,5000}+\}")  # its reader judged it
_OF_THE_MODEL = {"fine-tuned", "finetuned", "trained", "transfer", "learning", "corpus"}
# The epoch that ends the lines of the Trainer's `evaluate()` is no counter. `Acc.` is `Acc`.
_NO_PART_OF_SCORE = re.compile(r"(?m)^ *+\w++_per_second ?[:=] ?[\d.]++\n *+epoch ?[:=] ?[\d.]++$|(?<=\b[Aa]cc)\.")
_WHICH_WEIGHTS = re.compile(
    r"(?i)(?: (?:of|for|with|using|from))?(?: the)? ?\(?\bbest (?:saved )?(?:model|checkpoint|weights)\b(?:'s)?\)?"
    r"| \(?after (?:fine.?tuning|training)\)?(?= ?[:=])"
)
_DATA_SETS_NAME = re.compile(r"(?i)\b(?:(?:fashion.?)?mnist|cifar.?100?|svhn|imagenet|imdb) (?=(?:test|validation) )")
_IN_A_REPORT = re.compile(r"accuracy|f1")
_FILE_NAME = re.compile(r"\.[a-z]")  # such as `special_tokens_map.json`, which a listing gives a size
_NUMBERED_WORD = re.compile(r" \(?([A-Za-z]++\d++)\)?(?= ?[:=])")
_DECIMAL = re.compile(r"(?<!\d)\d++\.\d++")
_FIGURE = re.compile(r"\d\.\d|\d ?%|\d/\d")


class _Scores(NamedTuple):
    """Figures of one cell that stand or fall together."""

    values: dict[str, float]
    is_sure: bool
    is_report: bool = False  # a classification report has the fewest digits, and always an F1

    @property
    def splits(self) -> set[str]:
        return {split for key in self.values for split in phases_in(key)}


def with_later_scores(record: Record, trained: "Cell", found: Sequence[Measurement]) -> Run:
    """Return the run with the scores that these cells measured. `trained` is the training's own cell."""
    run = _without_recalled_bests(record.run, trained.code)
    title = f"{trained.heading} {record.name}"
    printed = [scores for measurement in found for scores in _scores(measurement, title, run) if scores.values]
    results = _merged(run, [scores for scores in printed if scores.splits and not scores.is_report])
    more_exact = [key for key in (*results, *run.final_results) if _IN_A_REPORT.search(key)]
    scored_splits = {split for key in more_exact for split in phases_in(key)}
    results |= _merged(run, [scores for scores in printed if scores.is_report and scores.splits - scored_splits])
    unsplit = [scores for scores in printed if not scores.splits]
    if not (results or run.results or run.history.evaluation):
        results = _merged(run, [scores for scores in unsplit if not scores.is_report])
    if not results and (not unsplit or run.results or run.trainer):
        return run
    results = _most_exact(results, printed)
    notices = tuple(notice for notice in run.notices if notice != SCORES_WITHOUT_SPLIT)
    return with_results(replace(run, notices=notices if results else (*notices, SCORES_WITHOUT_SPLIT)), results)


def without_others_scores(run: Run, index: int, in_cell: Sequence[Measurement]) -> Run:
    """Take from a cell's last run, which has this index, the results that the cell's end prints of the others."""
    shown: dict[bool, set[float]] = {True: set(), False: set()}  # by whether they are the run's own
    for one in (one for one in in_cell if not one.is_shared):
        shown[one.training == index].update(map(float, _DECIMAL.findall(one.text)))
    of_others = shown[False] - shown[True]
    results = run.history.after_training
    has_rivals = len({tuple(models_in(key)) for key in results} - {()}) > 1  # `test_lstm_loss` and `test_gru_loss`
    kept = {key: value for key, value in results.items() if not (value in of_others or (has_rivals and models_in(key)))}
    return replace(run, history=replace(run.history, after_training=kept))


def _without_recalled_bests(run: Run, code: str) -> Run:
    """Drop the results that only repeat a curve's best value, in whatever words, if the cell measures nothing anew."""

    def is_recalled(key: str, value: float) -> bool:
        logged = run.history.series(key).finite.values.tolist() if key.startswith("eval_") else []
        best = max(logged, key=describe(key).merit, default=None)
        return value == best and value != logged[-1]

    if run.trainer or _MEASURES.search(after_training(code)):
        return run
    kept = {key: value for key, value in run.history.after_training.items() if not is_recalled(key, value)}
    return replace(run, history=replace(run.history, after_training=kept))


def _merged(run: Run, printed: Sequence[_Scores]) -> dict[str, float]:
    """Return the scores that the run lacks. Of cells that disagree, the first counts only if code shows its model."""
    merged: dict[str, float] = {}
    guessed: set[str] = set()  # the keys that only the order of the cells ties to the run
    for scores in printed:
        known = {canonical_name(key): value for key, value in (run.final_results | merged).items()}
        own = {canonical_name(key): value for key, value in scores.values.items()}
        disputed = {key for key in own.keys() & known.keys() if not is_same_score(known[key], own[key])}
        if disputed & guessed:
            return {}
        if not disputed:
            merged |= {key: value for key, value in scores.values.items() if canonical_name(key) not in known}
            guessed = guessed - own.keys() if scores.is_sure else guessed | (own.keys() - known.keys())
    return merged


def _most_exact(results: Mapping[str, float], printed: Sequence[_Scores]) -> dict[str, float]:
    """Give each result its print with the most digits, among the cells that contradict none of the results."""
    exact = dict(results)
    keys = {canonical_name(key): key for key in results}
    for scores in printed:
        again = {keys[name]: value for key, value in scores.values.items() if (name := canonical_name(key)) in keys}
        if all(_may_be_rounded(exact[key], value, is_sure=scores.is_sure) for key, value in again.items()):
            exact |= {key: max(exact[key], value, key=_digit_count) for key, value in again.items()}
    return exact


def _may_be_rounded(known: float, value: float, *, is_sure: bool) -> bool:
    """Tell whether the two are one score. Two decimals, as in a report, suffice only if code shows the model."""
    return is_same_score(known, value) or (is_sure and known == round(known, 2) and rounds_to(value, f"{known:.2f}"))


def _digit_count(score: float) -> int:
    return len(as_figure(score).replace(".", "").strip("0"))


def _scores(measurement: Measurement, title: str, run: Run) -> Iterator[_Scores]:
    """Yield a cell's figures: those that name their data, those that the code names the data of, and Keras's."""
    text = with_scores_as_lines(_TRAINERS_ROW.sub("", measurement.text[-MOST_CHARACTERS:]))
    text = without_reports_of([run], _DATA_SETS_NAME.sub("", _NO_PART_OF_SCORE.sub("", text)))
    if not _FIGURE.search(text):
        return
    code = without_comments(measurement.cell.code)
    if measurement.variables and _MEASURES.search(code):  # or else the best may be of several runs
        text = _WHICH_WEIGHTS.sub("", text)
    text, own_words = _without_other_models(text, title, measurement.variables)
    known_as = " ".join([title, *measurement.variables])
    text = without_rivals(without_own_name(text, known_as, is_sure=measurement.is_sure))
    lines = list(parse_lines(f"{text}\n".encode(errors="replace")))
    output = split_launches(lines)
    if output.launches:
        return
    says_validation = _VALIDATION.search(text) is not None  # `Evaluating` and `eval_` are said of any data
    for figures in () if measurement.is_shared else (output.loose_figures, output.loose_reported):
        is_report = figures is output.loose_reported
        groups: dict[bool, dict[str, list[float]]] = {True: defaultdict(list), False: defaultdict(list)}
        for (split, name), shown in figures.items():
            metric = "_".join(word for word in name.split("_") if word not in own_words)
            is_typed = all(len(figure) > len("0.00") and figure in code for figure in shown.spellings)
            if split == "val" and not says_validation and (measurement.split == "test_" or is_report):
                split = "test" if measurement.split == "test_" else ""
            data = measurement.split
            if measurement.is_no_test and (split == "test" or (not split and data == "test_")):
                split, data = "", ""
            key = _key(split, metric, data, run, says_validation=says_validation)
            if key and not is_typed and not models_in(metric):
                groups[bool(split)][parse_name(key).key] += shown.values
        yield from (_Scores(_agreed(group), measurement.is_sure, is_report) for group in groups.values())
    bars = [line for line in lines if isinstance(line, Line) and line.layout.bar == "keras"]
    if not any(split == "test" for split, _ in output.loose_figures) or measurement.is_shared:
        yield _Scores(dict(_keras_test_scores(bars, measurement, run)), measurement.is_sure)


def _key(split: Split, metric: str, data: str, run: Run, *, says_validation: bool) -> str:
    """Return a figure's key, or nothing if the run takes no such figure. `data` is the prefix that the code shows."""
    if split == "train" or _FILE_NAME.search(metric) or not (is_quality(metric) if split else is_score(metric)):
        return ""
    if split == "val":
        logs_only_losses = all(describe(key).kind != "task" for key in run.history.evaluation)
        is_new = says_validation and logs_only_losses and describe(metric).kind == "task"
        may_be_of_test = run.trainer and run.history.evaluation and not is_new
        return "" if may_be_of_test else f"eval_{metric}"
    if split == "test":
        return f"test_{metric}"
    return "" if data and describe(canonical_name(metric)).is_detail else data + metric


def _without_other_models(text: str, title: str, variables: Collection[str]) -> tuple[str, set[str]]:
    """Drop the lines that give another model's figures. Also return the words that this model's lines may add."""
    words = {*models_in(title), *_OF_THE_MODEL, *"_".join(variables).lower().split("_")}
    lines = [(line, frozenset(models_in(line) if _FIGURE.search(line) else ())) for line in text.split("\n")]
    only_model = _sole({models for _, models in lines if models}) or frozenset()
    if name_other_models(" ".join(only_model), title):
        only_model = frozenset()
    kept = [line for line, models in lines if models <= words | only_model]
    words |= only_model - {"baseline"} if variables else set()
    # With a name such as `VGG16` in its label, a figure would not be read.
    text = _NUMBERED_WORD.sub(
        lambda word: "" if word[1].lower() in words and models_in(word[1]) else word[0], "\n".join(kept)
    )
    return text, {word for word in words if not is_quality(word)}


def _agreed(values: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """Return each key's value. If one has two values, the figures are of several models, classes or data sets."""
    if not all(is_same_score(own[0], value) for own in values.values() for value in set(own)):
        return {}
    return {key: max(own, key=_digit_count) for key, own in values.items()}


_EVALUATE_CALL = re.compile(rf"(?m)^[^#\n]*?\b(\w++)\.evaluate(?:_generator)?{ARGUMENTS}")
_UNPACKED = re.compile(r", ?\w++ ?= ?\w++\.evaluate")
_RETURNED_LIST = re.compile(r"\[(\d++\.\d++(?:,\s++\d++\.\d++)++)\]")
CLEAR_MARGIN = 3  # how many times further from a bar's figure the other returned values must be than its own


def _keras_test_scores(bars: Sequence[Line], measurement: Measurement, run: Run) -> Iterator[tuple[str, float]]:
    """Yield the figures of each call such as `model.evaluate(test_ds)`, if every call in the cell showed its own."""
    calls = _EVALUATE_CALL.findall(measurement.cell.code)
    is_unpacked = not bars and _UNPACKED.search(measurement.cell.code)  # then a printed pair is some other list
    shown = [] if is_unpacked else _evaluations_shown(bars, measurement.text, run)
    for (model, data), figures in zip(calls, shown, strict=True) if len(calls) == len(shown) else ():
        splits = (
            phases_in(data.partition(",")[0])
            or splits_in(data)
            or {measurement.split * (len(calls) == 1 and not measurement.is_shared)}
        )
        if model in measurement.variables and splits == {"test_"} and not measurement.is_no_test:
            for metric, value in figures.items():
                if is_quality(metric):
                    yield parse_name(f"test_{metric}").key, float(value)


_FIRST_EPOCH = re.compile(r"(?m)^(?=Epoch 1/)")


def tests_after_fits(text: str, closing_code: str, runs: Sequence[Run]) -> list[dict[str, float]]:
    """Return each run's scores from the one `evaluate(test_ds)` that follows its `fit()` in the same cell."""
    calls = _EVALUATE_CALL.findall(closing_code)
    outputs = _FIRST_EPOCH.split(ESCAPE_CODE.sub("", text))[1:] if len(calls) == 1 else []
    if len(outputs) != len(runs) or splits_in(calls[0][1]) != {"test_"}:
        return [{} for _ in runs]
    tests = []
    for output, run in zip(outputs, runs, strict=True):
        _, validated, rest = output.rpartition("val_loss: ")
        rest = rest.partition("\n")[2] if validated and not re.search(r"Epoch \d++/", rest) else ""
        lines = parse_lines(f"{rest}\n".encode(errors="replace"))
        bars = [line for line in lines if isinstance(line, Line) and line.layout.bar == "keras"]
        shown = _evaluations_shown(bars, rest, run)
        figures = shown[0] if len(shown) == 1 else {}
        tests.append({parse_name(f"test_{name}").key: float(figures[name]) for name in filter(is_quality, figures)})
    return tests


def _evaluations_shown(bars: Sequence[Line], text: str, run: Run) -> list[dict[str, str]]:
    """Return the figures of each of Keras's evaluations. With no bar, a pair is the loss and the run's only metric.

    The bar of Keras 3 can show means over batches, so there a figure counts only if it was returned or printed too.
    """
    bars = [bar for bar in bars if bar.layout.figures and not bar.layout.is_running]
    returned = [found.replace(",", " ").split() for found in _RETURNED_LIST.findall(text)]
    if not bars:
        logged = [key for key in run.history.training if describe(key).kind == "task"]
        keys = ["loss", *logged] if len(logged) == 1 and not run.trainer else []
        return [dict(zip(keys, values, strict=True)) for values in returned if len(values) == len(keys)]
    printed = EXACT_FIGURE.findall("\n".join(line for line in text.split("\n") if "━" not in line))
    shown = []
    for index, bar in enumerate(bars):
        figures = sorted(bar.layout.figures, key=lambda figure: figure.metric != "loss")
        values = {figure.metric: bar.numbers[figure.slot].replace(",", "") for figure in figures}
        if "━" in text and len(returned) == len(bars) and (named := _named_by_bar(returned[index], values)):
            values = named
        elif "━" in text:
            values = {key: value for key, value in values.items() if any(is_same_figure(value, one) for one in printed)}
        shown.append(values)
    return shown


def _named_by_bar(returned: Sequence[str], in_bar: Mapping[str, str]) -> dict[str, str]:
    """Name the values that Keras 3 returned. The loss is first, but the bar has the metrics in another order.

    So each metric takes the value that is clearly nearest to its figure in the bar, or else none is named.
    """
    if len(returned) != len(in_bar):
        return {}
    loss, *metrics = in_bar
    named = {loss: returned[0]}
    for metric in metrics:
        (gap, nearest), *others = sorted((abs(float(one) - float(in_bar[metric])), one) for one in returned[1:])
        if others and others[0][0] < CLEAR_MARGIN * gap:
            return {}
        named[metric] = nearest
    return named if sorted(named.values()) == sorted(returned) else {}
