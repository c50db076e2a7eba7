"""A project's own comparison of models: in a file, in a notebook's table, or printed model by model."""

import json

import pytest

import generator
from generator.readers import read_records
from generator.readers.comparisons import comparison_in
from generator.readers.notebook import notebook_records, read_cells
from generator.readers.notebook_outputs import html_grid
from generator.readers.notebook_scores import comparison_in_grid, printed_scores, tables_in_text

TRUE_SCORES = {"Wide CNN": 0.912, "SVM": 0.874}


def scores(comparison):
    return {row.name: row.scores[comparison.metric.key] for row in comparison.rows}


@pytest.mark.parametrize(
    "content",
    [
        "Model,Epochs,Train Acc,Accuracy\nWide CNN,10,0.99,0.912\nSVM,1,0.9,0.874\n",
        '\ufeffModel;Accuracy\r\n"Wide CNN";0,912\r\nSVM;0,874\r\nMean;0,893\r\n',
        "Results,\n\nModel,Accuracy\nWide CNN,9.12E-01\nSVM,8.74E-01\n",
        ",accuracy\nWide CNN,0.912 ± 0.01\nSVM,0.874 ± 0.02\n",
        "Metric,Wide CNN,SVM,Difference\nAccuracy,0.912,0.874,0.038\nSeconds,30,2,28\n",
        "model,split,accuracy\nWide CNN,val,0.95\nWide CNN,test,0.912\nSVM,val,0.9\nSVM,test,0.874\n",
        '{"Wide CNN": {"test": {"accuracy": 0.912}}, "SVM": {"test": {"accuracy": 0.874}}}',
        '{"results": [{"model": "Wide CNN", "acc": 0.912}, {"model": "SVM", "acc": 0.874}]}',
    ],
)
def test_a_file_gives_the_same_scores_in_any_layout(content):
    assert scores(comparison_in(content.encode())) == TRUE_SCORES


@pytest.mark.parametrize(
    "content",
    [
        "model,epoch,val_acc\ncnn,1,0.5\nsvm,1,0.6\n",
        "name,accuracy\nAda Byron,0.9\nAlan Kay,0.8\n",
        ",precision,recall,f1-score\ncat,0.9,0.8,0.85\ndog,0.7,0.6,0.65\n",
        "model,price\nCorolla,9.5\nGolf,8.5\n",
        '{"cnn": {"val_acc": [0.5, 0.6], "test_acc": 0.6}, "lstm": {"val_acc": [0.4, 0.5], "test_acc": 0.5}}',
        '{"accuracy": 0.9, "cnn": {"accuracy": 0.5}, "svm": {"accuracy": 0.4}}',
        "",
        "[[",
    ],
)
def test_logs_and_data_are_no_comparison(content):
    assert comparison_in(content.encode()) is None


def test_a_tiny_percentage_is_not_taken_for_a_fraction():
    assert scores(comparison_in(b"model,bleu\nrnn,0.25\ntransformer,25\n")) == {"rnn": 0.0025, "transformer": 0.25}


@pytest.mark.parametrize(
    "text",
    [
        "   Model Train Acc Test Acc\nWide CNN     0.990    0.912\n     SVM     0.900    0.874\n",
        "      Model  Test Accuracy\n0  Wide CNN          0.912\n1       SVM          0.874\n",
        "          accuracy  seconds\nWide CNN     0.912     30.5\nSVM          0.874      2.5\n",
        "Model       Accuracy    Time\n=========\nWide CNN    0.912       30.5\nSVM         0.874       2.5\n",
        "| Model | Accuracy |\n|---|---|\n| Wide CNN | 0.912 |\n| SVM | 0.874 |\n",
    ],
)
def test_a_printed_table_is_cut_into_its_columns(text):
    (comparison,) = tables_in_text(f"Summary\n{text}\nDone")
    assert scores(comparison) == TRUE_SCORES


def test_a_data_frame_may_name_its_index():
    lines = [("", "Accuracy"), ("Method", ""), ("Full", "0.912"), ("Frozen", "0.874")]
    html = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in lines)
    assert scores(comparison_in_grid(html_grid(html))) == {"Full": 0.912, "Frozen": 0.874}


@pytest.mark.parametrize(
    "form",
    [
        "{} Accuracy: {}",
        "Training {}...\nAccuracy: {}",
        "=== {} ===\nAccuracy: {}",
        "Model: {}\nAccuracy: {}",
        "{} | acc {}",
    ],
)
def test_a_little_known_model_is_found_by_the_form_of_a_well_known_ones_line(form):
    text = "\n".join(form.format(*pair) for pair in (("Linear SVM", 0.874), ("Zeta Machine", 0.912)))
    rows = printed_scores(text, "", trusts_banners=True)
    assert {row.name: row.scores for row in rows} == {
        "Linear SVM": {"accuracy": 0.874},
        "Zeta Machine": {"accuracy": 0.912},
    }


def cell(text, code=""):
    return {"cell_type": "code", "source": code, "outputs": [{"output_type": "stream", "text": text + "\n"}]}


def training(best):
    return cell(f"Epoch 1/2 loss: 0.9 val_acc: 0.501\nEpoch 2/2 loss: 0.5 val_acc: {best}")


def records_of(*cells):
    return notebook_records(read_cells(json.dumps({"cells": cells}).encode()))


def test_a_row_with_a_trainings_figure_names_it_and_gives_its_test_score():
    table = "Model  Val Acc  Test Acc\nLSTM   0.8123   0.7950\nGRU    0.8345   0.7810"
    records = records_of(training(0.8345), training(0.8123), cell(table))
    assert [(record.name, record.run.final_results, record.run.notices) for record in records] == [
        ("GRU", {"test_accuracy": 0.781}, ()),
        ("LSTM", {"test_accuracy": 0.795}, ()),
    ]


def test_models_with_no_log_join_the_training_whose_evaluation_their_table_repeats():
    network, svm = records_of(training(0.8345), cell("Model  Accuracy (%)\nGRU    83.5\nSVM    87.4"))
    assert (network.name, svm.label, svm.run.final_results) == ("GRU", "SVM", {"eval_accuracy": 87.4})


def test_a_table_that_matches_no_training_is_quoted():
    (record,) = records_of(training(0.8345), cell("Model  Test Acc\nGRU    0.781\nSVM    0.874"))
    assert record.run.final_results == {}
    assert "in cell 2 of the notebook, by test accuracy: SVM 0.874 and GRU 0.781." in str(record.run.notices[-1])


def test_the_score_of_a_model_fitted_later_is_not_the_networks():
    (record,) = records_of(training(0.8345), cell("Test accuracy: 0.874", "LinearSVC().fit(x, y)"))
    assert record.run.final_results == {}
    assert "LinearSVC 0.874" in str(record.run.notices[-1])


def test_a_baseline_with_the_networks_figure_by_chance_is_another_model():
    (network,) = records_of(cell("SVM val accuracy: 0.8345", "clf.fit(x, y)"), training(0.8345))
    assert network.name == ""
    assert "SVM 0.8345" in str(network.run.notices[-1])


def test_scores_that_name_no_model_are_mentioned():
    (record,) = records_of(cell("Accuracy: 0.874\nAccuracy: 0.9", "clf.fit(x, y)"), training(0.8345))
    assert "for cell 1 in the notebook were not read" in str(record.run.notices[-1])


def test_a_notebook_that_only_shows_a_files_scores_has_no_run():
    assert records_of(cell("Model  Test Acc\nGRU    0.781\nSVM    0.874", "pd.read_csv('all.csv')")) == []


@pytest.fixture
def project(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "all [1].csv").write_text("Model,Test Accuracy\nResNet-18,0.912\nSVM,0.874\n")
    (tmp_path / "plots.ipynb").write_text('{"cells": []}')
    return tmp_path


def runs_of(project, **entry):
    return generator.build_site({"runs": [{"path": str(project), **entry}]}, output=project / "site")["runs"]


def test_the_rows_are_the_runs_of_a_project_with_no_log(project):
    assert {run["name"].rpartition("/")[2]: run["results"] for run in runs_of(project)} == {
        "ResNet-18": {"test_accuracy": 0.912},
        "SVM": {"test_accuracy": 0.874},
    }


def test_a_row_gives_results_only_to_the_log_whose_whole_path_names_it(project):
    for number, place in enumerate(("logs/resnet18_history.csv", "ablation/resnet18_history.csv")):
        (project / place).parent.mkdir()
        (project / place).write_text(f"epoch,loss,val_acc\n1,0.9{number}1,0.5{number}1\n2,0.5{number}1,0.8{number}1\n")
    results = {run["id"].partition("-")[0]: run["results"] for run in runs_of(project)}
    assert results == {"logs": {"test_accuracy": 0.912}, "ablation": {}}


def test_a_table_does_not_keep_a_folder_from_being_one_named_run(project):
    (project / "plots.ipynb").write_text(json.dumps({"cells": [training(0.8345)]}))
    assert [run["name"] for run in runs_of(project, name="mine")] == ["mine"]


def test_a_file_of_scores_goes_to_the_log_with_its_name(tmp_path):
    for name, score in (("vgg16", 0.751), ("resnet", 0.862)):
        (tmp_path / f"{name}_history.csv").write_text(f"epoch,loss\n1,{score + 1}\n2,{score}\n")
        (tmp_path / f"{name}_metrics.json").write_text(json.dumps({"test_accuracy": score}))
    assert sorted((run["id"], run["results"]["test_accuracy"]) for run in runs_of(tmp_path)) == [
        ("resnet_history", 0.862),
        ("vgg16_history", 0.751),
    ]


def test_what_a_trainer_with_no_log_evaluated_is_a_run():
    shown = "{'eval_loss': 1.5, 'eval_rougeL': 0.25, 'eval_runtime': 2.5, 'epoch': 3.0}"
    (record,) = records_of(cell(shown, "trainer.train()\ntrainer.evaluate()"))
    assert record.run.final_results == {"rougel": 0.25}


def heading(text):
    return {"cell_type": "markdown", "source": f"## {text}"}


def test_a_loaded_model_gives_no_result_to_another():
    tested = cell("Test accuracy: 0.955", "model.load_state_dict(weights)")
    (record,) = records_of(heading("DenseNet"), training(0.8345), heading("ViT"), tested)
    assert record.run.final_results == {}


def test_a_name_with_an_e_mail_address_is_not_published(tmp_path):
    content = "model,accuracy\nann@example.com-try1,0.9\norg/bert-base,0.8\nsvm,0.7\n"
    assert scores(comparison_in(content.encode())) == {"row 1": 0.9, "org/bert-base": 0.8, "svm": 0.7}
    rows = [f"{name},{step},0.{step}\n" for name in ("ann@example.com-try1", "org/bert-base") for step in (1, 2, 3)]
    (tmp_path / "log.csv").write_text("run_name,step,loss\n" + "".join(rows))
    assert [record.label for record in read_records(tmp_path / "log.csv")] == ["", "org/bert-base"]


def test_a_row_with_no_score_does_not_end_a_printed_table():
    (comparison,) = tables_in_text("Model  Accuracy\nSVM    0.812\nCNN    0.845\nLSTM   NaN\nBERT   0.95")
    assert scores(comparison) == {"SVM": 0.812, "CNN": 0.845, "BERT": 0.95}


def test_figures_with_no_metric_are_mentioned():
    (record,) = records_of(cell("SVM: 0.81\nRandom Forest: 0.85", "clf.fit(x, y)"), training(0.8345))
    assert "for SVM and Random Forest in the notebook were not read" in str(record.run.notices[-1])


@pytest.mark.parametrize("title", ["Before fine-tuning:", "Quantized model"])
def test_a_score_of_other_weights_is_no_result(title):
    (record,) = records_of(training(0.8345), cell(f"{title}\nTest accuracy: 0.51"))
    assert record.run.final_results == {}


def test_the_index_and_the_first_screen_quote_the_table_once(project, cli):
    for name, best in (("first", 0.8345), ("second", 0.7123)):
        (project / f"{name}.ipynb").write_text(json.dumps({"cells": [training(best)]}))
    assert cli("check", project).out.count("The project's own scores") == 1
    runs_of(project)
    assert "ResNet-18 at 0.912 and SVM at 0.874" in (project / "site" / "index.html").read_text()


def test_a_score_in_full_width_digits_keeps_its_model_in_the_comparison():
    comparison = comparison_in("model,accuracy\nsvm,\uff10\uff0e\uff19\nknn,0.6\n".encode())
    assert [row.scores for row in comparison.rows] == [{"accuracy": 0.9}, {"accuracy": 0.6}]


@pytest.mark.parametrize(("title", "code"), [("ViT", ""), ("Next", "other.train()\n")])
def test_a_file_of_another_model_gives_no_result_to_the_training_above(title, code):
    tested = cell("Test accuracy: 0.955", f"{code}other.load_state_dict(torch.load(path))")
    (record,) = records_of(heading("DenseNet"), training(0.8345), heading(title), tested)
    assert record.run.final_results == {}


def test_a_score_that_is_printed_in_two_units_is_one_models():
    records = records_of(
        cell("SVM Test accuracy: 0.8160"), cell("SVM Test accuracy: 81.60%\nKNN Test accuracy: 68.20%")
    )
    assert [record.label for record in records] == ["SVM", "KNN"]


@pytest.mark.parametrize(("best", "quoted"), [(0.8345, "SVM 0.816 and KNN 0.682"), (83.45, "SVM 81.6 and KNN 68.2")])
def test_quoted_percentages_are_fractions_beside_fractions(best, quoted):
    trained = cell(f"Epoch 1/2 loss: 0.9 val_acc: {best - best / 10}\nEpoch 2/2 loss: 0.5 val_acc: {best}")
    (record,) = records_of(trained, cell("Model  Test Acc\nSVM    81.60\nKNN    68.20"))
    assert quoted in str(record.run.notices[-1])
