"""Settings with no fixed names: what is published of a tracker's config or a user's JSON."""

import pytest

from generator.readers.scrub import MAX_SETTINGS, free_settings, public_run_name


def test_numbers_flags_and_identifiers_are_kept_under_flat_keys():
    config = {
        "lr": "1e-3",
        "amp": True,
        "max_new_tokens": 16,
        "model": {"name": "google-bert/bert-base-uncased", "layers": [128, 64], "class": "Qwen2ForCausalLM"},
        "train": {"random_seed": 7, "resume": None},
    }
    assert free_settings(config) == {
        "learning_rate": 0.001,
        "amp": True,
        "max_new_tokens": 16,
        "model.name": "google-bert/bert-base-uncased",
        "model.layers": "128, 64",
        "model.class": "Qwen2ForCausalLM",
        "seed": 7,
    }


def test_two_rates_keep_their_own_names():
    assert free_settings({"head": {"lr": 0.1}, "body": {"lr": 0.01}}) == {"head.lr": 0.1, "body.lr": 0.01}


@pytest.mark.parametrize(
    "config",
    [
        {"api_key": "abc"},
        {"password": 123456},
        {"secrets": {"first": "abc", "second": 1234}},
        {"auth.value": "abc"},
        {"x": "hf_" + "aB3dE6gH9j" * 3},
        {"x": "0123456789abcdef0123456789abcdef01234567"},
        {"x": "wJalrXUtnFEMIK7MDENGbPxRfiCY"},
        {"x": "123e4567-e89b-12d3-a456-426614174000"},
        {"x": ["fine", "/home/ann/data"]},
        {"x": "/home/ann/data"},
        {"x": "ann/data"},
        {"x": "C:\\Users\\ann"},
        {"x": "patients.csv"},
        {"x": "postgresql://ann:pw@db.example.com/runs"},
        {"x": "ann@example.com"},
        {"x": "gpu7.lab.example.org"},
        {"x": "10.0.0.7"},
        {"x": "ask Ann before you share this"},
        {"author": "ann"},
        {"storage": {"bucket": "acme-private"}},
        {"/home/ann/data": 1},
        {"hf_" + "aB3dE6gH9j" * 3: 1},
        {"_wandb": {"cli_version": "1"}},
        {"run_name": "first"},
        {"x": float("nan")},
    ],
)
def test_private_settings_are_dropped(config):
    assert free_settings(config) == {}


def test_trainer_arguments_go_through_their_allow_list():
    config = {
        "per_device_train_batch_size": 8,
        "dataloader_drop_last": False,
        "hub_model_id": "ann/private",
        "max_steps": -1,
        "hidden_size": 32,
        "peft_config": {"default": {"r": 4}},
    }
    expected = {"per_device_train_batch_size": 8, "hidden_size": 32, "lora_r": 4}
    assert free_settings(config) == expected
    assert free_settings({"args": config, "dropout": 0.1}) == {**expected, "dropout": 0.1}


def test_a_huge_or_endless_config_is_cut():
    endless = {"depth": 1}
    endless["inner"] = endless
    assert len(free_settings(endless)) == 5
    assert len(free_settings({f"weight{number}": number for number in range(1000)})) == MAX_SETTINGS


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("calm-river-8", "calm-river-8"),
        ("LoRA r=8,\nlonger", "LoRA r=8, longer"),
        ("/home/ann/outputs/bert", "bert"),
        ("for ann@example.com", ""),
        ("hf_" + "aB3dE6gH9j" * 3, ""),
        (None, ""),
    ],
)
def test_run_names(name, shown):
    assert public_run_name(name) == shown
