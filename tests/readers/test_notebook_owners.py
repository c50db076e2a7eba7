"""Which of a notebook's trainings a score, a name or a task belongs to."""

import pytest

from generator.model.metrics import describe
from tests.readers.test_comparisons import cell, records_of, training
from tests.readers.test_notebook import BY_STEP, table

FIRST = "Epoch 1/2\n9/9 - 1s - loss: 0.9 - val_loss: 0.81\nEpoch 2/2\n9/9 - 1s - loss: 0.5 - val_loss: 0.61\n"
SECOND = FIRST.replace("0.61", "0.71")
FITS = "lstm.fit(x, y, epochs=2)\ngru.fit(x, y, epochs=2)\n"
TESTS = "a = lstm.evaluate(X_test, y_test)\nb = gru.evaluate(X_test, y_test)\n"
PRINTS = "print(f'{a}')\nprint(f'{b}')"
NAMED = "LSTM test Loss: 0.1234\nGRU test Loss: 0.5678"
BAR = "9/9 [==============================] - 1s 9ms/step - loss: {}\n"


def heading(text):
    return {"cell_type": "markdown", "source": f"# {text}"}


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        (FITS + TESTS + PRINTS, NAMED),
        (FITS + TESTS + PRINTS, "Test loss (LSTM): 0.1234\nTest loss (GRU): 0.5678"),
        (FITS + TESTS + PRINTS, "LSTM results\nTest loss: 0.1234\nGRU results\nTest loss: 0.5678"),
        (FITS + TESTS + PRINTS, "Model 1 test loss: 0.1234\nModel 2 test loss: 0.5678"),
        (FITS + TESTS + "print(f'{b}')\nprint(f'{a}')", "GRU test Loss: 0.5678\nLSTM test Loss: 0.1234"),
        (FITS + "check(lstm, test_ds)\ncheck(gru, test_ds)", "Test loss: 0.1234\nTest loss: 0.5678"),
        (FITS + TESTS, BAR.format(0.1234) + BAR.format(0.5678)),
        (
            "lstm.fit(x, y, epochs=2)\nlstm_score = lstm.evaluate(X_test, y_test)\n"
            "gru.fit(x, y, epochs=2)\ngru_score = gru.evaluate(X_test, y_test)\n"
            "print(f'{lstm_score}')\nprint(f'{gru_score}')",
            NAMED,
        ),
    ],
)
@pytest.mark.parametrize("metric", ["loss", "accuracy"])
def test_scores_at_the_end_of_a_cell_go_to_their_own_trainings(code, ending, metric):
    records = records_of(cell(FIRST + SECOND + ending.replace("Loss", "loss").replace("loss", metric), code))
    key = f"test_{metric}"
    assert [record.run.final_results for record in records] == [{key: 0.1234}, {key: 0.5678}]


@pytest.mark.parametrize("metric", ["Loss", "accuracy", "RMSE"])
def test_a_loops_last_training_does_not_take_the_summary(metric):
    code = "for name, model in models.items():\n    model.fit(x, y, epochs=2)\nshow(results)"
    text = f"Training LSTM...\n{FIRST}Training GRU...\n{SECOND}{NAMED.replace('Loss', metric)}"
    scores = [list(record.run.final_results.values()) for record in records_of(cell(text, code))]
    assert scores == [[0.1234], [0.5678]]


def test_a_final_training_that_repeats_a_trial_keeps_its_test_score():
    shown = table("100/100 00:09, Epoch 2/2", [*BY_STEP, "F1"], [[50, 1.5, 1.25, 0.7], [100, 0.5, 0.75, 0.8]])
    trainings = [{"cell_type": "code", "source": code, "outputs": [shown]} for code in ("search()", "trainer.train()")]
    test = cell("eval_loss: 0.7\neval_f1: 0.8125\neval_runtime: 4.1\nepoch: 2.0000", "trainer.evaluate(data['test'])")
    assert [record.run.final_results.get("test_f1") for record in records_of(*trainings, test)] == [None, 0.8125]


@pytest.mark.parametrize(("data", "key"), [("data['test']", "test_f1"), ("", "eval_f1")])
def test_the_code_shows_the_data_of_a_trainer_with_no_log(data, key):
    code = f"trainer.train()\nshow(trainer.evaluate({data}))"
    records = records_of(heading("BERT"), cell("eval_f1: 0.8125", code), heading("GPT2"), cell("eval_f1: 0.75", code))
    assert [record.run.final_results for record in records] == [{key: 0.8125}, {key: 0.75}]


CLOSED = "[I 2025-01-01 10:00:00,000] Trial {} finished with value: 0.6 and parameters: {{'lr': 0.{}1}}.\n"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (FIRST + CLOSED.format(0, 1) + SECOND + CLOSED.format(1, 2), ["Trial 0", "Trial 1"]),
        (FIRST + CLOSED.format(4, 1) + SECOND + "[I 2025-01-01 10:00:00,000] Trial 5 pruned.", ["Trial 4", "Trial 5"]),
        (FIRST + CLOSED.format(0, 1) + SECOND, ["Trial 0", "Trial 1"]),
        (FIRST + SECOND + CLOSED.format(0, 1), ["", ""]),
    ],
)
def test_optunas_trials_have_its_numbers(text, names):
    assert [record.name for record in records_of(cell(text, "study.optimize(objective)"))] == names


@pytest.mark.parametrize(("data", "name"), [("tweets", "SVC"), ("news", "Baseline on news")])
def test_a_heading_about_later_data_does_not_name_the_fit(data, name):
    fit = cell("Accuracy: 0.85", "clf = SVC()\nclf.fit(news, y)")
    assert records_of(heading(f"Baseline on {data}"), fit, cell("", f"show({data})"))[0].label == name


@pytest.mark.parametrize(
    "code",
    [
        "import kagglehub\nmodel = Sequential([Conv2D(8), Dense(2)])",
        "from keras.applications import VGG16\nmodel = Sequential([Conv2D(8), Dense(2)])",
        "flips = Sequential([RandomFlip()])\nmodel = Sequential([flips, Conv2D(8), Dense(2)])",
        "base_dir = 'data'\nx = Conv2D(8)(inputs)\nmodel = Model(inputs, Dense(2)(x))",
    ],
)
def test_a_stack_of_convolutions_is_a_cnn(code):
    fit = "model.fit(x, epochs=2)"
    assert records_of(cell(FIRST, f"{code}\n{fit}"), heading("Transfer"), cell(SECOND, fit))[0].name == "CNN"


@pytest.mark.parametrize("column", ["task", "dataset"])
def test_a_tables_column_gives_each_training_its_task(column):
    rows = f"model  {column}  accuracy\nLSTM  mood  0.8123\nGRU  voice  0.9345\nJoint  mood  0.8123"
    records = records_of(heading("Part A: LSTM"), training(0.8123), heading("GRU"), training(0.9345), cell(rows))
    assert [record.run.settings.get("dataset") for record in records[:2]] == ["mood", "voice"]


def test_a_test_dice_is_of_the_whole_task():
    test = cell("Test Dice Coefficient: 0.8734", "model.evaluate(test_ds)")
    assert records_of(cell(FIRST, "model.fit(x, epochs=2)"), test)[0].run.final_results == {
        "test_dice_coefficient": 0.8734
    }
    assert not describe("test_dice_coefficient", "test").is_detail


def test_a_uuid_holds_no_score():
    shown = cell("2  0123a5f1-75f5-4f15-aa3d-0123456789ab", "data.head()")
    assert records_of(heading("SVM"), cell("", "clf = SVC()\nclf.fit(x, y)"), shown) == []
