import pytest

from generator.readers.scrub import public_metric_name, publishable, trial_settings


@pytest.mark.parametrize(
    "key",
    [
        *("secret_key", "openai_key", "hubToken", "wandb.api_key", "db.password", "HF_TOKEN", "hftoken", "apikey2"),
        *("hf_token_read", "aws/secret_id", "auth", "db.pass", "slack_webhook_url", "wandb_entity", "userName"),
    ],
)
def test_a_private_trial_parameter_is_withheld(key):
    assert trial_settings({key: "abc123", "dropout": 0.1}) == {"dropout": 0.1}


def test_parameters_that_only_sound_private_are_published():
    params = {"max_new_tokens": 256, "key_dim": 64, "token_dropout": 0.1, "tokenizer": "bpe", "user_embedding": 32}
    assert trial_settings(params) == params


@pytest.mark.parametrize("start", ["hf_", "sk-", "ghp_", "Bearer_sk-"])
def test_a_token_is_withheld_under_any_key(start):
    assert trial_settings({"note": start + "x" * 30}) == {}


@pytest.mark.parametrize("text", ["--password abc", "user=ann password=abc", "eyJhbGciOiJIUzI1NiJ9.e30.abc"])
def test_a_secret_within_other_text_is_withheld(text):
    assert trial_settings({"extra": text}) == {}


@pytest.mark.parametrize(
    "text",
    ["80/10/10", "1/3", "train/val/test", "q_proj/k_proj/v_proj", "w/o noise", r"model\.layers\.\d+", "org/bert"],
)
def test_text_with_slashes_is_no_path(text):
    assert publishable(text, "variant") == text


@pytest.mark.parametrize(
    ("key", "given", "shown"),
    [
        ("_name_or_path", "/mnt/nfs/ann", None),
        ("_name_or_path", "/gpfs/lab3/ann.lee/", None),
        ("_name_or_path", "D:\\staff\\alee42", None),
        ("_name_or_path", "~ann/", None),
        ("_name_or_path", "/mnt/nfs/ann/bert-base-uncased", "bert-base-uncased"),
        ("_name_or_path", "/mnt/nfs/models/electra", "electra"),
        ("_name_or_path", "ann/old/gpt2", "gpt2"),
        ("data", "80/10/10", "80/10/10"),
        ("source", "data/ann/train.jsonl", "train.jsonl"),
        ("source", "C:\\Users\\Ann Lee\\corpus", "corpus"),
        ("server", "http://box.internal:8000/", None),
        ("flags", "--init /home/ann/x.pt --fast", "--init x.pt --fast"),
        ("metric_for_best_model", "eval_rewards/format/mean", "eval_rewards/format/mean"),
    ],
)
def test_a_path_gives_at_most_its_last_part_and_never_a_user(key, given, shown):
    assert publishable(given, key) == shown


@pytest.mark.parametrize(
    "path",
    ["/home/ann/sets/dev.json", "/mnt/nfs/ann", "C:\\Users\\Ann Lee\\dev", "~ann/dev", "s3://ann:pw@bucket/dev.json"],
)
def test_a_path_leaves_a_metrics_name_and_its_set_keeps_one_prefix(path):
    prefix = public_metric_name(f"eval_{path}_loss").removesuffix("_loss")
    assert prefix.startswith("eval_")
    assert "ann" not in prefix.lower()
    for ending in ("_runtime", "_samples_per_second", "_f1_macro"):
        assert public_metric_name(f"eval_{path}{ending}") == prefix + ending


def test_files_of_one_name_stay_two_sets():
    english = public_metric_name("eval_/data/en/dev.json_loss")
    assert english.endswith("-dev.json_loss")
    assert english != public_metric_name("eval_/data/de/dev.json_loss")


@pytest.mark.parametrize(
    "name", ["eval_loss", "rewards/format_/mean", "eval_rewards/chosen", "/train/loss", "tokens / s"]
)
def test_other_names_are_left_alone(name):
    assert public_metric_name(name) == name
