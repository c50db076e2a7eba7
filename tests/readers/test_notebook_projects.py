"""Test scores that only a notebook's code names, or ties to a training, and the baselines beside the trainings."""

import pytest

from tests.readers.test_comparisons import cell, records_of

EPOCHS = "Epoch 1/2 loss: 0.9 val_accuracy: 0.5\nEpoch 2/2 loss: 0.5 val_accuracy: 0.6\n"
LSTM = cell(EPOCHS, "lstm.fit(x, epochs=2)")
GRU = cell(EPOCHS.replace("0.5", "0.4"), "gru.fit(x, epochs=2)")
BAR = "9/9 [==============================] - 1s 9ms/step - loss: {} - accuracy: {}"
KERAS = "".join(
    f"Epoch {epoch}/2\n{BAR.format(loss, 0.7)} - val_loss: {loss} - val_accuracy: 0.6\n"
    for epoch, loss in ((1, 0.9), (2, 0.5))
)


def results(*cells):
    return [dict(record.run.final_results) for record in records_of(*cells)]


def accuracies(*cells):
    return [own.get("test_accuracy") for own in results(*cells)]


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("rmse = error(y_test, lstm.predict(X_test))\nrmse", "4.25", {"test_rmse": 4.25}),
        ("np.sqrt(mean_squared_error(y_test, lstm.predict(X_test)))", "np.float64(4.25)", {"test_rmse": 4.25}),
        ("get_accuracy(lstm, test_loader)", "0.81", {"test_accuracy": 0.81}),
        ("def run(net, data):\n    return correct / total\nrun(lstm, test_loader)", "0.81", {"test_accuracy": 0.81}),
        ("mean_squared_error(y_train, lstm.predict(X_train))", "4.25", {}),
        ("best_acc = search(lstm, test_loader)\nbest_acc", "0.81", {}),
        ("acc = check(lstm, test_loader)\nprint(acc)\nprint(seconds)", "0.81\n0.5", {}),
    ],
)
def test_the_code_names_a_bare_figure(code, text, expected):
    assert results(LSTM, cell(text, code)) == [expected]


def test_predictions_stay_with_the_training_that_made_them():
    predicted = cell("", "pred_a = lstm.predict(X_test)\npred_b = gru.predict(X_test)")
    scored = [cell("Accuracy: 0.81", "show(y_test, pred_a)"), cell("Accuracy: 0.72", "show(y_test, pred_b)")]
    assert accuracies(LSTM, GRU, predicted, *scored) == [0.81, 0.72]


def test_weights_that_a_training_function_saved_are_that_trainings():
    trainings = [
        cell(EPOCHS, "model = make()\ntrain(model, data, path='a.pt')"),
        cell(EPOCHS.replace("0.5", "0.4"), "model = make()\ntrain(model, data, path='b.pt')"),
    ]
    test = cell("Test accuracy: 0.81", "model.load_state_dict(torch.load('a.pt'))\nevaluate(model, test_loader)")
    assert accuracies(*trainings, test) == [0.81, None]


@pytest.mark.parametrize(("data", "expected"), [("test_ds", [0.81, 0.72]), ("val_ds", [None, None])])
def test_each_round_of_a_loop_takes_its_own_evaluation(data, expected):
    code = f"for model in models:\n    model.fit(x, epochs=2)\n    model.evaluate({data})"
    text = "".join(f"{KERAS}{BAR.format(0.4, score)}\n" for score in (0.81, 0.72))
    assert accuracies(cell(text, code)) == expected


@pytest.mark.parametrize(("data", "expected"), [("X_test", [0.81, 0.72]), ("X_val", [None, None])])
def test_a_table_is_of_the_data_that_filled_it(data, expected):
    filled = cell("", f"rows = [score(model, {data}) for model in models]")
    table = cell("Model  Accuracy\nlstm   0.81\ngru    0.72\n", "print(pd.DataFrame(rows))")
    assert accuracies(LSTM, GRU, filled, table) == expected


def test_a_baseline_on_the_same_test_becomes_a_run():
    baseline = cell("0.93", "forest = RandomForestClassifier()\nforest.fit(x, y)\nforest.score(X_test, y_test)")
    assert accuracies(baseline, LSTM, cell("Accuracy: 0.81", "check(lstm, X_test)")) == [0.81, 0.93]


def test_a_score_that_uses_two_trainings_predictions_is_neithers():
    predicted = [cell("", "probs = lstm.predict(X_test)"), cell("", "out = gru.predict(X_test)")]
    assert accuracies(LSTM, GRU, *predicted, cell("Accuracy: 0.9", "show(y_test, out + probs)")) == [None, None]
