"""Name a notebook's runs, and their data, as the owner would. A run's label, and so its id, is its cell's position."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

from generator.model.run import Stage
from generator.readers import notebook_settings
from generator.readers.base import Record
from generator.readers.names import models_in, name_other_models
from generator.readers.naming import clues
from generator.readers.naming.code import (
    GIVEN_NAME,
    NUMBERED_MODEL,
    SCRIPT_ARGUMENTS,
    TRAINED_CHECKPOINT,
    TRAINERS_MODEL,
    layer_counts,
    models_of_scripts,
    name_of_variable,
    names_in_code,
    only_class,
    only_model,
    tuning_method,
    with_functions_as_variables,
)
from generator.readers.naming.data import sources_of_data
from generator.readers.naming.headings import (
    ABOUT_FINDINGS,
    LONGEST_ASIDE,
    heading_asides,
    headings_of_trainings,
    with_subject,
)
from generator.readers.naming.loops import cross_validated, loop_folds, loop_values
from generator.readers.naming.plain import KIND_OF_MODEL, LONGEST_PRINTED_TITLE, public, shared_parts, without_filler
from generator.readers.naming.printed import (
    FOLD,
    LOADED_CHECKPOINT,
    OF_SETTINGS,
    SEED,
    announced_in,
    announced_names,
    between_rules,
    closing_names,
    fold_names,
    held_through_loop,
    names_by_settings,
    nested_names,
    plainly_announced,
    preambles_in,
    printed_text,
    settings_as_names,
    stage_in,
    trial_names,
    whole_title,
)
from generator.readers.notebook_code import (
    ARGUMENTS,
    fitted_labels,
    number_of_labels,
    repeats_one_setting,
    staged_variables,
    statements,
    trained_networks,
    without_comments,
)
from generator.readers.scrub import looks_secret

if TYPE_CHECKING:
    from generator.readers.notebook import Cell

_CALLS_ARGUMENTS = re.compile(rf"(?<=\w){ARGUMENTS}")
_SERIES = re.compile(r"^series \d++")  # the title of a round of folds or seeds that has no other
_MARKS = re.compile(r"\b(?:(?:fold|seed|repeat) \d++ ?){1,3}$")
_WEAK_NAME = re.compile(r"(?i)[a-z]{1,2}\d?|clf|new|best|final|conv")
_MODEL = 16  # the position of the model among the kinds of name; the later kinds are only clues
_STATED_KINDS = 3  # the first kinds of name are headings, titles and announcements
MOST_PLAIN_WORDS = 5  # in a name
MOST_CELLS_BELOW_HEADING = 12  # a heading further up may be about something else, such as the data


def named_records(trainings: Sequence[tuple["Cell", Record]], cells: Sequence["Cell"]) -> list[Record]:
    """Give each record its label, its name and the source of its data. The trainings are in the cells' order.

    A loop's repeats of one setting are named as one training, and each adds its number.
    """
    repeats = {number: own for number, own in _by_cell(trainings).items() if _are_repeats(own, cells[:number])}
    firsts = [
        (cell, replace(record, name="") if cell.number in repeats else record)
        for cell, record in trainings
        if cell.number not in repeats or record is repeats[cell.number][0]
    ]
    records = []
    for (cell, _), named in zip(firsts, _named(firsts, cells), strict=True):
        if cell.number not in repeats:
            records.append(named)
            continue
        name = (named.name or named.label) if len(firsts) > 1 else ""
        for index, record in enumerate(repeats[cell.number], 1):
            run = replace(record.run, settings={**named.run.settings, **record.run.settings})
            label, own_name = f"{named.label} run {index}", f"{name} repeat {index}".lstrip()
            records.append(replace(record, run=run, label=label, name=own_name, data_source=named.data_source))
    return records


def _by_cell(trainings: Sequence[tuple["Cell", Record]]) -> dict[int, list[Record]]:
    records_by_cell = defaultdict(list)
    for cell, record in trainings:
        records_by_cell[cell.number].append(record)
    return records_by_cell


def _are_repeats(records: Sequence[Record], cells: Sequence["Cell"]) -> bool:
    """Tell whether the last cell's trainings repeat one setting, and have no seeds or folds to be named by."""
    cell = cells[-1]
    if len(records) == 1 or FOLD.search(cell.text) or all(SEED.search(record.name) for record in records):
        return False
    if len({(record.run.planned_epochs, record.run.max_steps) for record in records} - {(None, None)}) > 1:
        return False
    if not repeats_one_setting(cell.code, "\n".join(earlier.code for earlier in cells[:-1]), len(records)):
        return False
    return not any(names_by_settings(preambles_in(printed_text(cell))))


def _named(trainings: Sequence[tuple["Cell", Record]], cells: Sequence["Cell"]) -> list[Record]:
    sections = {cell.number: cell.sections for cell, _ in trainings}
    own_headings = dict(zip(sections, headings_of_trainings(list(sections.values())), strict=True))
    cells = [cell._replace(heading=own_headings.get(cell.number, cell.heading)) for cell in cells]
    heading_counts = Counter(own_headings[cell.number] for cell, _ in trainings)

    records: list[Record] = []
    choices: list[tuple[str, ...]] = []
    folds: list[str] = []
    headings: list[str] = []
    methods: list[str] = []
    settings: list[notebook_settings.Values] = []
    label_counts: list[int | None] = []
    tasks: list[int] = []  # for each run, the first cell that fitted its labels
    first_fits: dict[str, int] = {}  # those cells, by the variables that still hold the labels
    setups: list[str] = []  # for each run, the code since the cell of the training before
    previous = 0
    latest_fits: dict[str, tuple[int, Stage]] = {}
    section_lengths: Counter[str] = Counter()  # in cells, up to the training's, by heading
    headings_above_code: set[str] = set()
    earlier_sections: set[str] = set()  # the headings that a training so far was under
    for number, in_cell in _by_cell(trainings).items():
        cell = cells[number - 1]
        section_lengths.update(earlier.heading for earlier in cells[previous:number])
        headings_above_code.update(earlier.heading for earlier in cells[previous : number - 1] if earlier.code)
        setup = "\n".join(without_comments(earlier.code) for earlier in cells[previous:number])
        previous = number
        setups += [setup] * len(in_cell)
        settings += [notebook_settings.assigned(statements(setup)) if len(in_cell) == 1 else {}] * len(in_cell)
        stage = _stage(cell, cells, latest_fits) if len(in_cell) == 1 else None
        label_counts += [number_of_labels(setup) or number_of_labels(cell.code)] * len(in_cell)
        first_fits = {name: first for name, first in first_fits.items() if not _is_assigned(name, setup)}
        labels = fitted_labels(cell.code)
        tasks += [first_fits.setdefault(labels, number) if labels else number] * len(in_cell)
        for index, record in enumerate(in_cell, 1):
            label = f"cell {number} run {index}" if len(in_cell) > 1 else f"cell {number}"
            records.append(replace(record, label=label, stage=stage))
        is_after_findings = ABOUT_FINDINGS.fullmatch(cell.heading) and cell.heading in headings_above_code
        is_misleading = is_after_findings or _is_stale(cell, setup)
        headings += ["" if _is_stale(cell, setup) else cell.heading] * len(in_cell)
        if cell.code:
            headings_above_code.add(cell.heading)
        methods += [tuning_method(statements(setup)) if len(in_cell) == 1 else ""] * len(in_cell)
        above = statements("\n".join(earlier.code for earlier in cells[: number - 1])) if len(in_cell) > 1 else ""
        folds += _folds(cell, above, len(in_cell))
        choices += _possible_names(
            cell._replace(heading="") if is_misleading else cell,
            in_cell,
            setup,
            loop_values(statements(cell.code), above) if len(in_cell) > 1 else [],
            has_own_heading=heading_counts[cell.heading] == 1 and cell.heading not in earlier_sections,
            is_near_heading=section_lengths[cell.heading] <= MOST_CELLS_BELOW_HEADING,
        )
        earlier_sections.update(cell.sections)
    names = _distinct_names(choices, folds, records, settings, headings, methods)
    names = _with_layers(names, setups)
    sources = sources_of_data(setups, [without_comments(cell.code) for cell, _ in trainings])
    records = [
        replace(record, name=name, data_source=source)
        for record, name, source in zip(records, names, sources, strict=True)
    ]
    return _with_label_counts(records, _fewest_of_each_task(label_counts, tasks))


def _folds(cell: "Cell", code_above: str, count: int) -> list[str]:
    """Return the fold of each of a cell's trainings, as its output or else its code shows. They may be empty."""
    printed = fold_names(cell, count)
    return printed if count == 1 or any(printed) else loop_folds(statements(cell.code), code_above, count) or printed


def _with_layers(names: Sequence[str], setups: Sequence[str]) -> list[str]:
    """Name the runs that have no name by their numbers of layers, where those tell them apart."""
    stacks = {index: layer_counts(setups[index]) for index, name in enumerate(names) if not name}
    stacks = {index: counts for index, counts in stacks.items() if counts}
    by_layers = settings_as_names(list(stacks.values()))
    unique = {index: name for index, name in zip(stacks, by_layers, strict=True) if by_layers.count(name) == 1}
    return [unique.get(index, name) for index, name in enumerate(names)]


def _is_stale(cell: "Cell", setup: str) -> bool:
    """Tell whether the heading names a model that the code nowhere has, and the code trains another well-known one."""
    trained = " ".join([*trained_networks(statements(cell.code)), *only_model(statements(setup))])
    named, trained = (KIND_OF_MODEL.sub("", text) for text in (cell.heading, trained))
    is_in_code = any(model.rstrip("0123456789") in setup.lower() for model in models_in(named))
    return name_other_models(named, trained) and not is_in_code


def _fewest_of_each_task(counts: Sequence[int | None], tasks: Sequence[int]) -> list[int | None]:
    """Give the runs of one task the smallest of their numbers, since a model may have more outputs than labels."""
    known: dict[int, list[int]] = defaultdict(list)
    for task, count in zip(tasks, counts, strict=True):
        known[task] += [count] if count else []
    return [min(known[task], default=None) for task in tasks]


def _with_label_counts(records: list[Record], counts: Sequence[int | None]) -> list[Record]:
    """Give the runs their numbers of labels as a setting, if all are known and they show several tasks.

    A run that states its evaluation size always gets its number, since the same examples may have other labels.
    """
    show_tasks = None not in counts and len(set(counts)) > 1
    return [
        replace(record, run=replace(record.run, settings={"num_labels": count, **record.run.settings}))
        if count and (show_tasks or any(eval_set.stated_size for eval_set in record.run.history.eval_sets))
        else record
        for record, count in zip(records, counts, strict=True)
    ]


def _possible_names(
    cell: "Cell",
    records: Sequence[Record],
    setup: str,
    rounds: list[str],
    *,
    has_own_heading: bool,
    is_near_heading: bool,
) -> list[tuple[str, ...]]:
    """Return the names that each of a cell's runs could have, the best first. Any of them may be empty.

    `setup` is the code since the last training, and `rounds` are the values of the cell's loop.
    A kind of name counts only if the cell has one for each of its runs.
    """
    count = len(records)
    printed = printed_text(cell)
    code = statements(cell.code)
    setup = statements(with_functions_as_variables(setup))
    heading_fits = has_own_heading and (is_near_heading or models_in(cell.heading))
    models = [without_filler(name) for name in LOADED_CHECKPOINT.findall(printed)] or only_model(setup) * count
    preambles = list(preambles_in(printed))
    banners = announced_names(preambles, count, between_rules) if count > 1 else []
    stages = announced_names(preambles, count, stage_in) if count > 1 else []
    titles = [whole_title(public(record.name, LONGEST_PRINTED_TITLE), printed) for record in records]
    titles = ["" if OF_SETTINGS.fullmatch(title) else plainly_announced(title) or title for title in titles]
    announced = announced_names(preambles, count, announced_in)
    closing = closing_names(printed, count)
    if closing and len(set(announced) - {""}) < count and len(set(titles) - {""}) < count:
        titles = closing
    swept = settings_as_names(notebook_settings.swept(printed))
    by_settings = names_by_settings(preambles) if count > 1 else []
    by_settings = by_settings if len(by_settings) == count else []
    nested = nested_names(preambles, count) if count > 1 else []
    if all(nested) and len(set(nested)) > len(set(by_settings)) > 1:
        by_settings = nested  # an outer loop goes through models
    if any(map(_SERIES.match, titles)) or len(set(titles)) < count:
        titles = _with_named_series(titles, nested, by_settings)
    networks = dict.fromkeys(trained_networks(code))
    own_class = only_class(setup, networks) if count == 1 else ""
    variables = list(map(name_of_variable, networks or [cross_validated(code)] * count))
    kinds = [
        [with_subject(cell.heading, variables[0] if len(variables) == 1 else "") if heading_fits else ""],
        by_settings if _tell_more(by_settings, titles, announced, swept) else titles,
        announced,
        swept or trial_names(printed, count),
        ["" if looks_secret(name) else name for name in names_in_code(SCRIPT_ARGUMENTS, code)],
        rounds,
        clues.given_labels(code),
        names_in_code(GIVEN_NAME, code) or names_in_code(GIVEN_NAME, setup),
        variables,
        [name for name in names_in_code(TRAINED_CHECKPOINT, code) if models_in(name)],
        list(filter(NUMBERED_MODEL.fullmatch, networks)),
        banners if len(set(banners) - {""}) == count > 1 else [],
        held_through_loop(titles) or held_through_loop(announced),
        stages if len(set(stages) - {""}) == count else [],
        names_in_code(TRAINERS_MODEL, setup),
        models_of_scripts(code),
        models,
        [(cell.heading if has_own_heading or models_in(cell.heading) else "") or own_class] * count,
        clues.names_of_results(code),
        clues.first_texts(code),
        clues.names_of_functions(code),
        clues.name_of_files(code, setup),
        *clues.names_of_commands(code),
        clues.model_in_comment(cell.code),
        [public(network) for network in networks if network.startswith("my_")],
    ]
    return list(zip(*(names if len(names) == count else [""] * count for names in kinds), strict=True))


def _with_named_series(titles: list[str], *kinds: Sequence[str]) -> list[str]:
    """Retitle series of folds or seeds with the first kind of name that gives each whole series its own."""
    marks = ["".join(_MARKS.findall(title)) for title in titles]
    series_count = marks.count(marks[0])
    for names in filter(None, kinds) if marks[0] else ():
        named = [f"{name} {mark}" if mark else title for title, name, mark in zip(titles, names, marks, strict=True)]
        series = set(compress(names, marks))
        if all(series) and len(series) == series_count > 1 and len(set(named)) == len(named):
            return named
    return titles


def _tell_more(names: Sequence[str], *others: Sequence[str]) -> bool:
    """Tell whether every run has one of these names, and each of the other kinds leaves some run without."""
    return bool(names) and all(names) and not any(kind and all(kind) for kind in others)


def _distinct_names(
    choices: Sequence[tuple[str, ...]],
    folds: Sequence[str],
    records: Sequence[Record],
    settings: Sequence[notebook_settings.Values],
    headings: Sequence[str],
    methods: Sequence[str],
) -> list[str]:
    """Choose each run's best name that not every run has.

    If one of those is wordy, announcements that tell all the runs apart are taken instead.
    Runs with no name go by the settings in their code, and a fold adds its number. Where several runs get one name,
    each adds its stage if they are one model's training, or else whatever tells them apart, or its label.
    """
    if len(choices) <= 1:  # the notebook's name comes first, and only a model adds to it
        own_models = (of_run[_MODEL] for of_run in choices)
        return [name if models_in(name) and name not in ("CNN", "MLP") else "" for name in own_models]
    is_telling = [len(set(kind)) > 1 for kind in zip(*choices, strict=True)]
    names = [next(filter(None, compress(of_run, is_telling)), "") for of_run in choices]
    stated_kinds = list(zip(*choices, strict=True))[:_STATED_KINDS]
    whole_kinds = [kind for kind in stated_kinds if len(set(kind) - {""}) == len(kind)]
    if whole_kinds and any(map(_is_wordy, names)):
        names = list(whole_kinds[0])
    is_by_clue = [name not in of_run[: _MODEL + 1] for name, of_run in zip(names, choices, strict=True)]
    if is_telling[_MODEL]:
        names = [_with_model(name, of_run[_MODEL]) for name, of_run in zip(names, choices, strict=True)]
    models = [record.stage.first_cell if record.stage else record.label for record in records]
    stage_counts = Counter(models)
    first_stages: dict[int | str, tuple[str, bool]] = {}
    for index, (model, record) in enumerate(zip(models, records, strict=True)):
        if record.stage and stage_counts[model] > 1:
            first_name, is_first_by_clue = first_stages.setdefault(model, (names[index], is_by_clue[index]))
            gives_way = first_name and is_by_clue[index] and not is_first_by_clue
            names[index] = (
                ("" if gives_way else names[index]) or first_name or f"{record.label} (stage {record.stage.number})"
            )
    nameless = [index for index, name in enumerate(names) if not name]
    for index, name in zip(nameless, _by_shared_settings([settings[index] for index in nameless]), strict=True):
        names[index] = name
    names = [name if FOLD.search(name) else f"{name} {fold}".strip() for name, fold in zip(names, folds, strict=True)]
    namesakes = defaultdict(list)
    for name, *details in zip(names, headings, methods, settings, strict=True):
        namesakes[name].append(details)
    asides = {name: iter(_asides(*zip(*own, strict=True))) for name, own in namesakes.items() if name and len(own) > 1}
    model_counts = Counter(name for name, _ in set(zip(names, models, strict=True)))
    for index, (name, record) in enumerate(zip(names, records, strict=True)):
        if name in asides:
            is_one_model = model_counts[name] == 1
            aside = next(asides[name])
            aside = aside if aside not in ("", name) else record.label
            names[index] += f" (stage {record.stage.number})" if record.stage and is_one_model else f" ({aside})"
    return names


def _is_wordy(name: str) -> bool:
    """Tell whether the name reads like a section's title, and has no well-known model in it."""
    return len(name.split()) > MOST_PLAIN_WORDS and not models_in(name)


def _by_shared_settings(settings: Sequence[notebook_settings.Values]) -> list[str]:
    """Name runs by what differs in the settings that the code gives to every one of them."""
    shared_keys = shared_parts(settings)
    return settings_as_names([{key: value for key, value in own.items() if key in shared_keys} for own in settings])


def _asides(headings: Sequence[str], methods: Sequence[str], settings: Sequence[notebook_settings.Values]) -> list[str]:
    """Return what tells each of the runs with one name from the others: its heading, its method or its settings."""
    kinds = [heading_asides(headings), methods, _by_shared_settings(settings)]
    unique = [[text if kind.count(text) == 1 and len(text) <= LONGEST_ASIDE else "" for text in kind] for kind in kinds]
    return [next(filter(None, of_run), "") for of_run in zip(*unique, strict=True)]


def _stage(cell: "Cell", cells: Sequence["Cell"], latest_fits: dict[str, tuple[int, Stage]]) -> Stage | None:
    """Return the stage that the cell trains, if it fits one model. `latest_fits` is kept up for each variable."""
    number = cell.number
    fitted = staged_variables(without_comments(cell.code))
    if len(fitted) != 1:
        return None
    stage = Stage(number, 1)
    if fitted[0] in latest_fits:
        last_cell, earlier = latest_fits[fitted[0]]
        if _goes_on(fitted[0], cells[last_cell - 1], cell, cells):
            stage = Stage(earlier.first_cell, earlier.number + 1)
    latest_fits[fitted[0]] = number, stage
    return stage


def _goes_on(variable: str, first: "Cell", second: "Cell", cells: Sequence["Cell"]) -> bool:
    """Tell whether the second cell found the model as the first left it. Cells from anywhere may have run between."""
    between = list(cells[first.number : second.number])
    if first.execution and second.execution:
        if second.execution < first.execution:
            return False
        between += [cell for cell in cells if first.execution < cell.execution < second.execution]
    return not any(_starts_afresh(variable, without_comments(cell.code)) for cell in between)


def _starts_afresh(variable: str, code: str) -> bool:
    """Tell whether the code may give the variable another model, or the model other weights."""
    return bool(re.search(rf"\b{variable}\b[\w, ]{{0,80}}(?:=(?!=)| in )|(?:load|set|reset)_(?:weights|state)", code))


def _is_assigned(variable: str, code: str) -> bool:
    """Tell whether a statement gives the variable, or a part of it, another value."""
    targets = rf"[\t\w, ()]{{0,200}}?\b{variable}\b(?:\[.{{0,80}}\])?[\w, ()]{{0,200}}?"
    return any(
        re.match(rf"{targets}(?:[-+]?=(?!=|\w++, *+$)| in )", line)
        for line in _CALLS_ARGUMENTS.sub("", code).split("\n")
    )


def _with_model(name: str, model: str) -> str:
    """Put the model before a name such as `lr=0.1`, `ft` or `model2`, which doesn't say what was trained."""
    says_little = "=" in name or _WEAK_NAME.fullmatch(name) or NUMBERED_MODEL.fullmatch(name)
    return f"{model} {name}" if model and says_little and name != model and not models_in(name) else name
