"""A secret is found in a file of any format, and ordinary code and logs are not taken for one."""

import json
import pickle
import zipfile

import pytest

from generator.readers.credentials import file_holds_secret
from tests.runs import LOGS, TRAINER

TOKEN = "hf_" + "MadeUp" * 6
HEX_KEY = "0123456789abcdef" * 2 + "01234567"


def holds_secret(tmp_path, content):
    (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
    return file_holds_secret(tmp_path / "file")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(json.dumps(f"Your token:\n{TOKEN}"), id="after an escaped newline"),
        pytest.param(f"export T={TOKEN}".encode("utf-16"), id="UTF-16"),
        pytest.param("." * (2**20 - 5) + TOKEN, id="across two blocks"),
        json.dumps(f'wandb.login(key="{HEX_KEY}")'),
        json.dumps(f'os.environ["WANDB_API_KEY"] = "{HEX_KEY}"'),
        f"+ wandb login {HEX_KEY}",
        "train.py --db_password hunter22",
        "git clone https://ann:letmein@git.example/x.git",
        *(pickle.dumps({"hub_token": "made-up-word"}, protocol) for protocol in (2, 4)),
    ],
)
def test_a_secret_is_found(tmp_path, content):
    assert holds_secret(tmp_path, content)


def test_a_secret_is_found_in_a_compressed_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "training_args.bin", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.pkl", TOKEN * 9)
    assert file_holds_secret(tmp_path / "training_args.bin")


@pytest.mark.parametrize(
    "content",
    [
        "",
        '"hub_token": "<HUB_TOKEN>", "eos_token": "<|endoftext|>", "max_new_tokens": 1000000',
        "hub_token=None, hf_checkpoint = hf_hub_download(token=os.environ['HF_TOKEN'])",
        "password = getpass(); api_key=WANDB_API_KEY; task-classification-with-a-long-name",
        "The secret `HF_TOKEN` does not exist in your Colab secrets.",
    ],
)
def test_talk_of_tokens_is_no_secret(tmp_path, content):
    assert not holds_secret(tmp_path, content)


def test_of_real_records_only_that_with_a_hub_token_holds_a_secret():
    files = [file for folder in (LOGS, TRAINER) for file in folder.rglob("*") if file.is_file()]
    assert [file for file in files if file_holds_secret(file)] == [TRAINER / "hub_token" / "training_args.bin"]
