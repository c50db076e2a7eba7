import pytest

from generator.readers.names import models_in, name_other_models, trainer_keys

SPELLINGS = {
    "loss": ["Training Loss", "train/loss", "Loss/train", "train_losses", "avg_train_loss", "epoch_loss", "trainLoss"],
    "eval_loss": ["Val. Loss", "Loss (val)", "val/epoch_loss", "val_loss_epoch", "Average validation loss"],
    "eval_accuracy": ["val/acc", "Valid Accuracy", "validation_accuracy", "epoch/val_accuracy", "Dev Acc (%)"],
    "test_loss": ["Test Loss"],
    "learning_rate": ["lr", "LR", "lr-AdamW", "lr/pg1", "epoch/learning_rate", "train/lr"],
    "epoch": ["epoch/epoch", "Epochs"],
    "eval_mAP50-95(B)": ["metrics/mAP50-95(B)"],
    "train_eval_loss": ["train_eval_loss", "eval_train_loss", "eval_loss_train", "Train Eval Loss"],
}


@pytest.mark.parametrize(("name", "key"), [(name, key) for key, names in SPELLINGS.items() for name in names])
def test_every_spelling_of_a_metric_has_one_key(name, key):
    assert trainer_keys([name]) == {name: key}


@pytest.mark.parametrize(
    "name", ["batch_size", "epoch_time", "std_dev", "best_val_acc", "ppo/val/error", "num_valid_tokens", "eval_rougeL"]
)
def test_a_name_that_only_looks_like_another_stays(name):
    assert trainer_keys([name]) == {name: name}


def test_the_trainers_own_keys_stay_as_logged():
    names = ["loss", "train_loss", "eval_acc", "eval_runtime", "eval_train_loss", "eval_train_runtime", "mean_loss"]
    assert trainer_keys(names) == {name: name for name in names}
    tracked = trainer_keys(["train/loss", "train/train_loss", "train/global_step", "eval/acc", "eval/runtime"])
    assert list(tracked.values()) == ["loss", "train_loss", "step", "eval_acc", "eval_runtime"]


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["train_loss_epoch", "train_loss_step"], ["loss_epoch", "loss"]),
        (["val_loss_step", "val_loss_epoch"], [None, "eval_loss"]),
        (["epoch/loss", "batch/loss"], ["loss_epoch", "loss"]),
        (["val_acc", "val_accuracy"], ["eval_acc", "eval_accuracy"]),
        (["avg_loss", "loss"], ["avg_loss", "loss"]),
        (["_step", "global_step"], [None, "step"]),
    ],
)
def test_two_names_never_share_a_key(names, keys):
    assert [trainer_keys(names).get(name) for name in names] == keys


@pytest.mark.parametrize(
    "name", ["ComplementNB", "RandomForestClassifier", "SGDRegressor", "RidgeClassifierCV", "NuSVC", "Mixtral-8x7B"]
)
def test_estimators_and_model_families_are_known(name):
    assert len(models_in(name)) == 1


@pytest.mark.parametrize("name", ["sgd", "gamma_0.9", "voting", "complement", "classifier", "bertscore"])
def test_optimisers_and_settings_are_no_models(name):
    assert models_in(name) == []


def test_two_names_of_one_family_are_not_other_models():
    assert not name_other_models("Random Forest", "RandomForestClassifier")
    assert not name_other_models("Naive Bayes", "ComplementNB")
    assert name_other_models("XGBClassifier", "LinearSVC")


def test_the_number_that_keras_gives_a_later_models_metric_is_dropped():
    assert list(trainer_keys(["auc_2", "val_auc_2"]).values()) == ["auc", "eval_auc"]
    assert list(trainer_keys(["val_auc_1", "val_auc_2"]).values()) == ["eval_auc_1", "eval_auc_2"]
