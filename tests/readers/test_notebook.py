"""Notebooks: real ones against their states, and the tables that the Trainer draws in each situation."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generator.model.errors import UnreadableError
from generator.readers import notebook
from generator.readers.base import FileGroup
from generator.readers.notebook import LOST_BEGINNING, notebook_records, read_cells
from generator.readers.state import read_state
from generator.readers.trainer_table import RAGGED_ROWS
from tests.runs import LOGS

BY_STEP = ["Step", "Training Loss", "Validation Loss"]
BY_EPOCH = ["Epoch", "Training Loss", "Validation Loss"]
TWO_ROWS = [[50, 1.5, 1.25], [100, 0.5, 0.75]]


def table(label, headings=BY_STEP, lines=TWO_ROWS):
    """The output for a bar with this label, such as `100/100 00:09, Epoch 2/2`, and a table."""
    value = label.split("/")[0]
    html = f"<div><progress value='{value}'></progress>\n[{label}]</div><table><tr>"
    html += "".join(f"<th>{heading}</th>" for heading in headings)
    for line in lines:
        html += "</tr><tr>" + "".join(f"<td>{cell}</td>" for cell in line)
    return {"data": {"text/html": html + "</tr></table><p>"}}


def finished(lines=TWO_ROWS):
    return table("100/100 00:09, Epoch 2/2", lines=lines)


def printed(*rows):
    return {"output_type": "stream", "text": [f"{row}\n" for row in rows]}


def returned(text):
    return {"data": {"text/plain": text}}


def train_output(step, epoch):
    metrics = {"train_runtime": 9.0, "train_steps_per_second": step / 9, "train_loss": 1.0, "epoch": epoch}
    return returned(f"TrainOutput(global_step={step}, training_loss=1.0, metrics={metrics})")


def loss_rows(*epochs):
    return [{"loss": 1.5 / number, "learning_rate": 0.1, "epoch": epoch} for number, epoch in enumerate(epochs, 1)]


def read(*cells):
    content = json.dumps({"cells": [{"outputs": outputs} for outputs in cells]})
    return notebook_records(read_cells(content.encode()))


def steps(record, key="eval_loss"):
    return record.run.history.series(key).steps.tolist()


@pytest.mark.parametrize("name", ["healthy", "diverged", "early-stopped", "epochs", "two-sets", "retrained"])
def test_a_real_notebook_agrees_with_its_state(name):
    run = notebook.read(FileGroup(LOGS / name / "notebook" / "train.ipynb"))[-1].run
    state = read_state(LOGS / name / "state" / "trainer_state.json")
    assert (run.step, run.max_steps, run.ended) == (state.step, state.max_steps, True)
    assert run.history.evaluation.keys() == state.history.evaluation.keys()
    for key, saved in state.history.evaluation.items():
        assert run.history.series(key).steps.tolist() == saved.steps.tolist()
        assert run.history.series(key).values == pytest.approx(saved.values, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("label", "step", "ended"),
    [
        ("138/200 00:02 < 00:01, 60.98 it/s, Epoch 3.19/5", 137, False),
        ("101/200 00:02 < 00:01, 60.98 it/s, Epoch 2/4", 100, False),
        ("100/200 00:02 < 00:01, 60.98 it/s, Epoch 2/5", 100, True),
        ("200/200 00:02, Epoch 3.98/4", 199, False),
        ("201/200 00:02, Epoch 4/4", 200, True),
        ("200/200 00:02, Epoch 0/9223372036854775807", 200, True),
    ],
)
def test_the_bar_tells_how_far_the_run_got(label, step, ended):
    (record,) = read([table(label)])
    assert (record.run.step, record.run.max_steps, record.run.ended) == (step, 200, ended)


@pytest.mark.parametrize(
    ("label", "epochs", "true_steps", "is_exact"),
    [
        ("120/120 00:09, Epoch 3/3", [1, 2, 3], [40, 80, 120], True),
        ("80/400 00:09 < 00:30, 9 it/s, Epoch 2/10", [1, 2], [40, 80], True),
        ("91/120 00:09 < 00:30, 9 it/s, Epoch 2.25/3", [1, 2], [40, 80], True),
        ("80/80 00:09, Epoch 1/2", [0, 1], [40, 80], False),
        ("160/160 00:09, Epoch 3/4", [0, 2, 3], [40, 120, 160], False),
    ],
)
def test_rows_by_epoch_get_steps(label, epochs, true_steps, is_exact):
    (record,) = read([table(label, BY_EPOCH, [[epoch, 1.0, 2.0] for epoch in epochs])])
    assert (steps(record), record.has_exact_steps) == (true_steps, is_exact)
    assert bool(record.run.notices) != is_exact


def test_an_evaluation_on_start_is_no_cut_epoch():
    (record,) = read([table("80/80 00:09, Epoch 2/2", BY_EPOCH, [[0, "No log", 3], [1, 2, 2], [2, 1, 1]])])
    assert steps(record) == [0, 40, 80]


def test_a_loss_that_is_only_shown_again_is_dropped():
    (record,) = read([finished([[25, "No log", 4], [50, 1.5, 3], [75, 1.5, 2], [100, 0.5, 1]])])
    assert (steps(record, "loss"), record.has_stale_loss) == ([50, 100], True)


def test_unsloths_columns_are_training_series():
    headings = ["Step", "Training Loss", "reward", "rewards / format", "eval_logits / chosen"]
    (record,) = read([table("9/9 00:09, Epoch 1/1", headings, [[9, 0.0, 1.5, 0.5, 0]])])
    assert set(record.run.history.training) == {"loss", "reward", "rewards/format"}
    assert not record.run.history.evaluation


def test_each_run_is_labelled_by_its_cell():
    records = read([], [finished([[100, 1, 1]])], [finished([[100, 2, 2]]), finished([[100, 3, 3]])])
    assert [record.label for record in records] == ["cell 2", "cell 3 run 1", "cell 3 run 2"]


@pytest.mark.parametrize("row_count", [0, 1])
@pytest.mark.parametrize("order", [1, -1])
def test_an_early_drawing_that_colab_saved_is_no_run(row_count, order):
    early = table("51/100 00:04 < 00:04, 9 it/s, Epoch 1/2", lines=TWO_ROWS[:row_count])
    (record,) = read([*[early, finished()][::order], train_output(100, 2.0)])
    assert (steps(record), record.run.history.totals.runtime) == ([50, 100], 9.0)


def test_what_train_returned_ends_a_table_that_was_saved_early():
    (record,) = read([table("120/200 00:04 < 00:04, 9 it/s, Epoch 2.38/4"), train_output(200, 4.0)])
    assert (record.run.step, record.run.ended, steps(record)) == (200, True, [50, 100])


def test_evaluations_of_the_final_model_are_results():
    final = returned("{'eval_loss': 0.7,\n 'eval_runtime': 1.0,\n 'epoch': 2.0}")
    untrained = returned("{'eval_loss': 5.0, 'eval_runtime': 1.0}")
    other_model = returned("{'eval_loss': 0.1, 'eval_runtime': 1.0, 'epoch': 7.0}")
    (record,) = read([finished()], [final], [untrained, other_model])
    assert record.run.history.after_training == {"eval_loss": 0.7}


def test_rows_printed_beside_a_table_are_no_second_run():
    assert len(read([finished(), printed(*loss_rows(1.0, 2.0))])) == 1


def test_printed_rows_get_steps_from_a_widget_and_what_train_returned():
    widget = returned("  0%|          | 0/100 [00:00<?, ?it/s]")
    (record,) = read([widget, printed(*loss_rows(0.5, 1.0, 1.5, 2.0)), train_output(100, 2.0)])
    assert (steps(record, "loss"), record.run.max_steps) == ([25, 50, 75, 100], 100)
    assert record.run.read_from == ("notebook",)


def test_output_that_colab_cut_is_no_resume():
    (record,) = read([printed("Streaming output truncated to the last 5000 lines.", *loss_rows(1.5, 1.6))])
    assert record.start_step == 0
    assert LOST_BEGINNING in record.run.notices


def test_source_and_other_tables_are_not_read():
    frame = {"data": {"text/html": "<table><tr><th>Epoch</th><th>Training Loss</th></tr><tr><td>1</td><td>2</td></tr>"}}
    cells = [{"source": [str(row) for row in loss_rows(1.0, 2.0)], "outputs": [frame, finished(lines=[])]}]
    assert notebook_records(read_cells(json.dumps({"cells": cells}).encode())) == []


def test_a_cut_notebook_gets_one_line():
    content = (LOGS / "healthy" / "notebook" / "train.ipynb").read_bytes()
    with pytest.raises(UnreadableError, match=r"^the notebook is cut off or damaged; save or download it again$"):
        read_cells(content[:2000])


COUNTS = st.integers(0, 4) | st.just(10**14)
CELLS = COUNTS | st.sampled_from(["No log", "nan", "inf", -1, 1e300, "<![x", "<tr>", ""])
LABELS = st.builds("{}/{} 00:01, Epoch {}{}/{}".format, COUNTS, COUNTS, COUNTS, st.sampled_from(["", ".50"]), COUNTS)
HEADINGS = st.sampled_from([BY_STEP, BY_EPOCH, BY_STEP[:2], [*BY_STEP[1:], "Step"], [*BY_STEP[:2], "train_runtime"]])
OUTPUTS = st.one_of(
    st.builds(table, LABELS, HEADINGS, st.lists(st.lists(CELLS, max_size=4), max_size=4)),
    st.builds(train_output, COUNTS, COUNTS),
    st.builds(lambda epochs: printed(*loss_rows(*epochs)), st.lists(COUNTS, max_size=4)),
    st.recursive(st.none() | st.text(), lambda inner: st.dictionaries(st.sampled_from(["data", "text"]), inner)),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.lists(OUTPUTS, max_size=4), max_size=3))
def test_any_outputs_give_records_with_different_labels(cells):
    labels = [record.label for record in read(*cells)]
    assert len(set(labels)) == len(labels)


def test_a_cell_that_shows_a_dict_gives_its_numbers_under_the_states_keys():
    cells = ["{'accuracy': 0.875}", "{'precision': np.float64(0.5), 'number': 12}"]
    lines = [[*line, *cells] for line in TWO_ROWS]
    (record,) = read([table("100/100 00:09, Epoch 2/2", [*BY_STEP, "Accuracy", "Place"], lines)])
    last_values = {key: series.value(-1) for key, series in record.run.history.evaluation.items()}
    assert last_values == {
        "eval_loss": 0.75,
        "eval_accuracy": 0.875,
        "eval_place.precision": 0.5,
        "eval_place.number": 12,
    }


@pytest.mark.parametrize("ragged_line", [[50, 0.1], [50, 9, 0.1, 0.2]])
def test_a_row_with_a_cell_too_many_or_too_few_gives_no_figures(ragged_line):
    (record,) = read([finished([[25, 2.0, 1.5], ragged_line, [100, 0.5, 0.75]])])
    assert steps(record) == steps(record, "loss") == [25, 100]
    assert record.run.notices == (RAGGED_ROWS,)


def test_rows_from_before_a_column_was_added_are_kept():
    lines = [[25, 2.0, 1.5], [50, 1.0, 1.25], [100, 0.5, 0.75, 0.9]]
    (record,) = read([table("100/100 00:09, Epoch 2/2", [*BY_STEP, "F1"], lines)])
    assert (steps(record), steps(record, "eval_f1"), record.run.notices) == ([25, 50, 100], [100], ())


@pytest.mark.parametrize("piece", ["<a ", "<!-- ", "<b>", "<a b='", "</", "<progress "])
def test_a_table_is_read_beside_thousands_of_stray_tags(piece):
    output = finished()
    output["data"]["text/html"] = piece * 50_000 + output["data"]["text/html"] + piece * 50_000
    assert steps(read([output])[0]) == [50, 100]
