"""Make values from users' files safe to publish: no local path, no secret, nothing personal."""

import codecs
import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

from generator.model import settings
from generator.model.settings import Value
from generator.readers.rows import MAX_VALUE

# Telling a path from other text with slashes, and finding the part of it that may be published.


_SLASHES = re.compile(r"[/\\]+")
_ROOT = r"(?:[a-z][a-z0-9+]{1,15}://|[A-Za-z]:[/\\]|\\\\|~[\w.-]*/|\.\.?[/\\]|\$\{?\w+\}?/|/)"
_ROOTED = re.compile(_ROOT)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# Numbers alone, a regular expression, or words before the first slash.
_NO_PATH = re.compile(r"^[\d./ ]+$|[|^]|\\\.|^[^/\\\s]*\s")
_FILE_TYPE = re.compile(
    r"(?i)\.(?:jsonl?|[ct]sv|txt|parquet|arrow|ya?ml|py|bin|pth?|ckpt|safetensors|gguf|pkl|np[yz]|h5|zip|gz)(?![a-z])"
)

# A path with a root that stands inside other text: `--data /home/ann/x`, `eval_/home/ann/x.json_loss`.
EMBEDDED_PATH = re.compile(rf"(?:^|(?<=[\s_=:,(\"'/])){_ROOT}[^\s,\"')]+")

_FOLDERS_OF_HOMES = frozenset({"home", "homes", "users", "user", "u", "people", "scratch"})
_FOLDERS_OF_STORAGE = frozenset({"mnt", "nfs", "gpfs", "lustre", "data", "work", "workspace", "content", "tmp"})
_FOLDERS_OF_WORK = frozenset(
    {"models", "model", "checkpoints", "ckpt", "weights", "pretrained", "output", "outputs", "runs", "datasets"}
)
_USUAL_FOLDERS = _FOLDERS_OF_HOMES | _FOLDERS_OF_STORAGE | _FOLDERS_OF_WORK

_LIKE_A_LOGIN = re.compile(r"[A-Za-z]+(?:[._-][A-Za-z]+){0,2}[._-]?\d*|[A-Za-z]+\d+[A-Za-z]{0,3}|\d+")
_MODEL_WORD = re.compile(
    r"(?i)(?<![a-z])(?:(?:distil|ro|de|al|modern)?berta?|gpt|t5|bart|llama|qwen|mistral|gemma|whisper|vit|resnet"
    r"|base|large|small|tiny|model|checkpoint|final|merged|lora|adapter|sft)(?![a-z])"
)


def is_path(text: str, *, is_expected: bool) -> bool:
    """Whether the text as a whole is a path or a URL. `80/10/10` and `train/val/test` are not, nor is a Hub id.

    Where a path `is_expected`, as under the key `data_file`, it needs no usual folder or file type to count as one.
    """
    if _ROOTED.match(text):
        return True
    *folders, last_part = split(text)
    if not folders or _NO_PATH.search(text):
        return False
    if _FILE_TYPE.search(last_part) or folders[-1].lower() in _FOLDERS_OF_HOMES:
        return True
    if _HUB_ID.fullmatch(text):
        return False
    return is_expected or _has_usual_folder(folders)


def is_clearly_a_path(text: str) -> bool:
    """Whether the text has a root, and more to show for a path than a leading slash, unlike `/train/loss`."""
    if _ROOTED.match(text) is None:
        return False
    if not text.startswith("/"):
        return True
    *folders, last_part = split(text.lstrip("/"))
    return len(folders) > 1 or _has_usual_folder(folders) or _FILE_TYPE.search(last_part) is not None


def split(path: str) -> list[str]:
    return _SLASHES.split(path)


def _has_usual_folder(folders: list[str]) -> bool:
    return any(folder.lower() in _USUAL_FOLDERS for folder in folders)


def public_part(path: str) -> str:
    """The path's last part. Empty if that may be a user's name, or names nothing."""
    *folders, last_part = split(path.rstrip("/\\"))
    if not last_part.strip(".~") or last_part.startswith("~"):
        return ""
    if _may_be_user_name(last_part, [folder.lower() for folder in folders], path):
        return ""
    return last_part


def _may_be_user_name(last_part: str, folders: list[str], path: str) -> bool:
    """Whether a path may end at someone's own folder. Sites keep those anywhere, such as in `/mnt/nfs/`."""
    if not folders:
        return False
    if folders[-1] in _FOLDERS_OF_HOMES:
        return True
    if "://" in path:
        return len(folders) == 1  # a host with no path after it

    is_below_a_home = folders[0].startswith("~") or any(folder in _FOLDERS_OF_HOMES for folder in folders[-2:])
    if is_below_a_home or folders[-1] in _FOLDERS_OF_WORK or folders == ["."]:
        return False
    if _FILE_TYPE.search(last_part) or _MODEL_WORD.search(last_part):
        return False
    return _LIKE_A_LOGIN.fullmatch(last_part) is not None


# Which settings are secret or personal, by their keys and the look of their values, and which files hold a secret.


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # `hubToken`, `db.password` and `HF_TOKEN` have two each

# Anywhere in a key, these make its value private.
_ALWAYS_PRIVATE = re.compile(r"(?i)secret|passw(?:or)?d|passphrase|credential|api.?key|access.?key|(?:user|host).?name")
# These do so as a key's last word: `wandb_user`, but not `user_embedding_size`.
_PRIVATE_LAST_WORDS = frozenset({"dir", "host", "ip", "user", "login", "email", "entity", "pw", "pwd", "token", "key"})
# These do so if the value is text, which `max_new_tokens` and `key_dim` are not.
_PRIVATE_TEXT_WORD = re.compile(r"\w*(?:token|key)s?|auth|authorization|bearer|cookie|webhook|dsn|pass|pat|jwt|sas")

_KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"hf_[A-Za-z0-9]{10}"  # Hugging Face
    r"|sk-[\w-]{20}"  # OpenAI and Anthropic
    r"|gh[pousr]_\w{20}|github_pat_\w{20}"
    r"|AKIA[A-Z0-9]{16}"  # AWS
    r"|AIza[\w-]{30}"  # Google
    r"|xox[abprs]-[\w-]{10}"  # Slack
    r"|eyJ[\w-]{10,}\.[\w-]"  # a JSON Web Token
    r")"
)
# Within a longer text, such as a command line or a connection string.
_GIVEN_SECRET = re.compile(r"(?i)(?:secret|passw(?:or)?d|api.?key)\w*[=:]|--[\w-]*(?:secret|password|token|key)[ =]")

# A whole file is searched with narrower patterns than a setting, since code and logs are full of words such as
# `hf_checkpoint`, `eos_token` and `password = getpass()`. In a binary file any byte may come before a token.
_TOKEN_IN_FILE = re.compile(
    rb"hf_(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{10}|hf_[a-z]{30}|api_org_[A-Za-z]{30}"
    rb"|sk-(?:proj|ant|svcacct|or)-[\w-]{30}|sk-[A-Za-z0-9]{20}"
    rb"|gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{20}|glpat-[\w-]{20}|wandb_v1_\w{20}"
    rb"|AKIA[A-Z0-9]{16}|AIzaSy[\w-]{30}|xox[abprs]-[\w-]{10}|eyJ[\w-]{10,200}\.eyJ"
    rb"|PRIVATE KEY-----|Bearer [\w.-]{20}"
    rb"|://[\w.%-]+:[\w.%+~!-]+@"  # a URL with a password
)
_ASSIGNED = rb"""[\\"'\]]*[ \t]*[=:][ \t]*"""
_QUOTE = rb"""\\*["']"""
_NEXT_IN_PICKLE = rb"(?:q.|r.{4}|\x94)(?:x.{4}|\x8c.)"  # opcodes, in lower case like the text
_BEFORE_VALUE = rb"(?:(?:%b|[ \t]+)(?:%b)?|%b)" % (_ASSIGNED, _QUOTE, _NEXT_IN_PICKLE)
_SECRET_NAME = rb"(?:secret|passw(?:or)?d|(?:api|access|secret).?key|(?:hub|hf|auth|access|api).?token)"
# These are matched against the text in lower case.
_NAMED_SECRETS_IN_FILE = (
    # Under a name that means a secret: any literal text, or a bare word with a digit in it.
    re.compile(rb"(?s)%b(?:%b%b|%b)[\w+/!@#-]{6}" % (_SECRET_NAME, _ASSIGNED, _QUOTE, _NEXT_IN_PICKLE)),
    re.compile(rb"%b(?:%b| )(?=[a-z_+/-]*\d)[\w+/-]{6}" % (_SECRET_NAME, _ASSIGNED)),
    # Under a name that may mean one: a long random word, or a UUID.
    re.compile(rb"(?s)(?:token|key|login)%b(?:(?=[a-z]*\d)[a-z0-9]{20}|[0-9a-f]{8}-[0-9a-f-]{27})" % _BEFORE_VALUE),
)
_BLOCK_BYTES = 1 << 20
_OVERLAP_BYTES = 1 << 10  # so that a secret is found where two blocks meet

# Ray Tune names a trial's folder `<function>_<trial id>_<number>_<key>=<value>,<key>=<value>_<date>`.
_TRIAL_FOLDER = re.compile(
    r"(?P<start>.*?_(?:[0-9a-f]{5}_\d{5}|[0-9a-f]{8})_\d+_)(?P<settings>.*=.*?)(?P<date>(?:_\d{4}-[\d_-]{14})?)"
)


def is_private(key: str, value: object) -> bool:
    """Whether a setting that the user named must not be published. In doubt it must not."""
    if _ALWAYS_PRIVATE.search(key):
        return True
    words = [word.lower() for word in _WORD.findall(key)]
    if words and words[-1] in _PRIVATE_LAST_WORDS:
        return True
    if isinstance(value, int | float):
        return False
    return any(_PRIVATE_TEXT_WORD.fullmatch(word) for word in words)


def holds_token(text: str) -> bool:
    """Whether the text has an access token of a well-known form in it, or gives a secret after its name."""
    if "://" not in text and _GIVEN_SECRET.search(text):  # a URL loses its user and its query anyway
        return True
    return _KNOWN_TOKEN.search(text) is not None


def file_holds_secret(path: Path) -> bool:
    """Tell whether a file of any format has a token or a password in it. One that can't be searched may have."""
    try:
        with path.open("rb") as file:
            if _stream_holds_secret(file):
                return True
        return zipfile.is_zipfile(path) and _archive_holds_secret(path)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return True


def _archive_holds_secret(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                if _stream_holds_secret(file):
                    return True
    return False


def _stream_holds_secret(file: IO[bytes]) -> bool:
    block = file.read(_BLOCK_BYTES)
    is_utf16 = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell redirects output
    text = b""
    while block:
        text = text[-_OVERLAP_BYTES:] + (block.replace(b"\0", b"") if is_utf16 else block)
        lowered = text.lower()
        if _TOKEN_IN_FILE.search(text) or any(pattern.search(lowered) for pattern in _NAMED_SECRETS_IN_FILE):
            return True
        block = file.read(_BLOCK_BYTES)
    return False


def without_trial_secrets(folder_name: str) -> str:
    """A folder's name, less the private settings that Ray Tune has spelled out in it."""
    trial = _TRIAL_FOLDER.fullmatch(folder_name)
    if trial is None:
        return folder_name
    public_settings = []
    for setting in trial["settings"].split(","):
        key, _, value = setting.partition("=")
        if not _is_private_in_folder_name(key, value):
            public_settings.append(setting)
    return trial["start"] + ",".join(public_settings) + trial["date"]


def _is_private_in_folder_name(key: str, value: str) -> bool:
    if value.replace(".", "", 1).isdecimal():
        return is_private(key, float(value))
    is_path = value.startswith("_")  # Ray writes an underscore for each slash
    return is_path or is_private(key, value) or holds_token(value)


# Values from users' files, made fit to publish: no local path, no credential.


Logged = TypeVar("Logged")

MAX_TEXT = 300
FOLDER_MARK_LENGTH = 4

_HUB_CACHE_FOLDER = re.compile(r"models--(?P<owner>[\w.-]+?)--(?P<model>[\w.-]+)")
_KEY_OF_A_PATH = re.compile(r"(?i)(?:path|file|folder|model|checkpoint|config|dataset|data)s?$")
_REWARD_ENDING = re.compile(r"(?:/mean|/std)?$")

# A user stands before the first slash, or has a password. In `hf://owner/model@main` the @ only marks a revision.
_HAS_USER = re.compile(r"://(?:[^/@]*|[^/@:]*:[^@]*)@")
_UP_TO_LAST_AT_SIGN = re.compile(r"://[^?#]*@(?=[^@]*$)")
_QUERY_AND_FRAGMENT = re.compile(r"[?#].*", re.DOTALL)


def without_credentials(url: str) -> str:
    """A URL as it may be shown: no user, password, query or fragment."""
    if _HAS_USER.search(url):
        url = _UP_TO_LAST_AT_SIGN.sub("://", url)
    return _QUERY_AND_FRAGMENT.sub("", url)


def publishable(value: Any, key: str = "") -> Value | None:
    """A plain value; of a path, only the last part. None for anything that is not plain.

    The value's `key` helps to tell a relative path from other text with slashes.
    """
    if isinstance(value, list | tuple | set | frozenset):
        return _listed(value, key)[:MAX_TEXT] or None
    if isinstance(value, str):
        text = value.encode(errors="replace").decode()
        return _public_text(text, key)[:MAX_TEXT] or None
    if isinstance(value, int | float) and abs(value) < MAX_VALUE:
        return value
    return None


def pick(source: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Value]:
    """The publishable values under the keys of `names`, renamed by it."""
    picked = {}
    for key, name in names.items():
        value = publishable(source.get(key), key)
        if value is not None:
            picked[name] = value
    return picked


def trial_settings(params: Any) -> dict[str, Value]:
    """What `hyperparameter_search` tried. The user chose these keys, so no allow-list can know them."""
    if not isinstance(params, dict):
        return {}
    names = {key: public_metric_name(key) for key, value in params.items() if not is_private(key, value)}
    return pick(params, names)


def with_public_names(by_key: Mapping[str, Logged]) -> dict[str, Logged]:
    """The same values, each under its `public_metric_name`."""
    return {public_metric_name(key): value for key, value in by_key.items()}


def public_metric_name(name: str) -> str:
    """A logged key without the folders of a path in it, as when evaluation sets are named after their files.

    A short mark stands for the folders, so that `en/dev.json` and `de/dev.json` stay two sets.
    """
    if "/" not in name and "\\" not in name:
        return name
    found = EMBEDDED_PATH.search(name)
    if found is None:
        return name

    path = _REWARD_ENDING.sub("", name[found.start() :])
    if not is_clearly_a_path(path):
        return name  # some loggers begin a name with a slash
    # The metric's own words follow the path's last part, after an underscore.
    last_part = split(path)[-1]
    metric_words = last_part.removeprefix(last_part.split("_")[0])
    path = path.removesuffix(metric_words)

    spelling = without_credentials(path).lower()  # a table's heading loses its capitals, and must get the same mark
    mark = hashlib.sha256(spelling.encode(errors="replace")).hexdigest()[:FOLDER_MARK_LENGTH]
    stand_in = f"{mark}-{_last_part(path)}".removesuffix("-")
    return name[: found.start()] + stand_in + name[found.start() + len(path) :]


def _listed(items: Iterable[Any], key: str) -> str:
    """The plain items, sorted and with commas between them."""
    values = [publishable(item, key) for item in items if isinstance(item, str | int | float)]
    return ", ".join(sorted(str(value) for value in values if value))


def _public_text(text: str, key: str) -> str:
    """The text with each path in it cut to its last part. Empty if nothing of it may be shown."""
    cached_model = _HUB_CACHE_FOLDER.search(text)
    if cached_model:
        return f"{cached_model['owner']}/{cached_model['model']}"
    if holds_token(text):
        return ""
    if "/" not in text and "\\" not in text:
        return text

    if key == "metric_for_best_model":
        return public_metric_name(text)
    if is_path(text, is_expected=_KEY_OF_A_PATH.search(key) is not None):
        return _last_part(text)
    return EMBEDDED_PATH.sub(lambda path: _last_part(path[0]), text).strip()


def _last_part(path: str) -> str:
    return public_part(without_credentials(path))


# Settings


def published_arguments(arguments: Mapping[str, Any]) -> dict[str, settings.Value]:
    """Of all the Trainer's arguments, those that are on the allow-list and had an effect."""
    arguments = {"eval_strategy": arguments.get("evaluation_strategy"), **arguments}
    picked = pick(arguments, {key: key for key in (*settings.TRAINING, *settings.BOOKKEEPING)})
    idle_keys = _idle_keys(picked)
    return {key: value for key, value in picked.items() if key not in idle_keys}


def _idle_keys(values: settings.Settings) -> set[str]:
    """The arguments that kept a default which had no effect, such as 3 epochs beside `max_steps`."""
    idle_keys = set()
    max_steps = values.get("max_steps")
    if isinstance(max_steps, int | float) and max_steps > 0:
        idle_keys.add("num_train_epochs")
    else:
        idle_keys.add("max_steps")
    for action in ("eval", "save"):
        if values.get(f"{action}_strategy", "steps") != "steps":
            idle_keys.add(f"{action}_steps")
    return idle_keys


MAX_SETTINGS = 200
MAX_SETTING_DEPTH = 5
MAX_LISTED_VALUES = 16

# A mapping with these keys holds all the Trainer's arguments, and not a few that a user's script named alike.
_TRAINER_MARKS = frozenset({"per_device_train_batch_size", "dataloader_drop_last"})
_SETTING_NAME = re.compile(r"[^\W\d_][\w .+-]{0,59}(?:/[\w .+-]{1,40}){0,2}")
_IDENTIFIER = re.compile(r"\w[\w.+-]{0,47}")
_NUMBER = re.compile(r"[+-]?(?:\d{1,15}\.?\d{0,20}|\.\d{1,20})(?:[eE][+-]?\d{1,3})?")
_UNBROKEN_WORD = re.compile(r"[A-Za-z0-9]{16,}")
_ADDRESS = re.compile(
    r"(?i)\d+(?:\.\d+){3}|[0-9a-f]{8}-[0-9a-f]{4}-.*|.*\.(?:com|org|net|edu|gov|io|ai|co|cloud|local|internal|lan|[a-z]{2})"
)
_EMAIL_OR_KEY = re.compile(r"\w@[\w-]+\.[A-Za-z]|(?=[A-Za-z]*\d)[A-Za-z0-9]{32}")
_KEY_OF_A_HUB_ID = re.compile(r"(?i)model|dataset|tokenizer|checkpoint|backbone|encoder|pretrained")
# As a key's last word, these say who ran the training, where or when. They don't say how.
_CIRCUMSTANCES = frozenset(
    {"author", "owner", "creator", "by", "account", "org", "organization", "team", "phone", "mail", "pin"}
    | {"server", "node", "machine", "cluster", "partition", "bucket", "endpoint", "url", "uri", "addr", "address"}
    | {"port", "pid", "uuid", "folder", "directory", "root", "home", "cwd", "timestamp", "date", "device"}
    | {"note", "notes", "comment", "description", "tags", "project"}
)
_RUN_LABEL = re.compile(r"(?i)name|id|group|(?:.*[._])?(?:run|exp|experiment|job|project|wandb|sweep)[._]?(?:name|id)")
# The name that the site knows a setting by -> the names that users give it.
_USUAL_NAMES = {
    "learning_rate": ("learning_rate", "lr", "learningrate"),
    "seed": ("seed", "random_seed", "random_state", "manual_seed"),
}


def free_settings(config: Mapping[Any, Any]) -> dict[str, Value]:
    """Return what may be published of settings that have no fixed names: numbers, flags and short identifiers.

    Nested keys are joined with dots. The Trainer's arguments go through their allow-list.
    """
    published = dict(islice(_public_settings(config, "", MAX_SETTING_DEPTH), MAX_SETTINGS))
    for usual_name, spellings in _USUAL_NAMES.items():
        keys = [key for key in published if re.sub(r"[ -]", "_", key.rpartition(".")[2].lower()) in spellings]
        outermost = [key for key in keys if "." not in key] or keys
        if usual_name not in published and len(outermost) == 1:
            published = {usual_name if key == outermost[0] else key: value for key, value in published.items()}
    return published


def holds_trainer_arguments(config: Mapping[Any, Any]) -> bool:
    return config.keys() >= _TRAINER_MARKS


def _public_settings(config: Mapping[Any, Any], prefix: str, levels_left: int) -> Iterator[tuple[str, Value]]:
    if holds_trainer_arguments(config):
        yield from _trainer_settings(config).items()
        return
    for name, value in config.items():
        key = f"{prefix}{name}"
        if not _is_public_key(str(name), value) or _RUN_LABEL.fullmatch(key):
            continue
        if not isinstance(value, Mapping):
            published = _free_value(key, value)
            if published is not None:
                yield key, published
        elif levels_left > 1:
            yield from _public_settings(value, f"{key}.", levels_left - 1)


def _trainer_settings(config: Mapping[str, Any]) -> dict[str, Value]:
    """Pick from what the Trainer gives a tracker: its arguments, the model's config and the adapters', all in one."""
    picked = published_arguments(config) | pick(config, settings.MODEL)
    adapters = config.get("peft_config")
    if isinstance(adapters, Mapping) and isinstance(adapters.get("default"), Mapping):
        picked |= pick(adapters["default"], settings.ADAPTER)
    return picked


def _is_public_key(name: str, value: object) -> bool:
    if not _SETTING_NAME.fullmatch(name) or _looks_secret(name) or is_path(name, is_expected=False):
        return False
    for part in name.split("."):  # MLflow's nested keys come joined
        words = _WORD.findall(part)
        if is_private(part, value) or (words and words[-1].lower() in _CIRCUMSTANCES):
            return False
    return True


def _free_value(key: str, value: object) -> Value | None:
    if isinstance(value, list | tuple):
        items = [_free_value(key, item) for item in value[:MAX_LISTED_VALUES] if isinstance(item, str | int | float)]
        if not items or None in items or len(items) < len(value):
            return None
        return ", ".join(map(str, items))
    if not isinstance(value, str):
        return publishable(value) if isinstance(value, int | float) else None
    if _NUMBER.fullmatch(value):  # YAML reads `1e-4` as text
        return publishable(int(value) if value.lstrip("+-").isdecimal() else float(value))
    parts = [value]
    if _KEY_OF_A_HUB_ID.search(key) and _HUB_ID.fullmatch(value) and not is_path(value, is_expected=False):
        parts = value.split("/")
    if _looks_secret(value) or _FILE_TYPE.search(value) or _ADDRESS.fullmatch(value):
        return None
    return value if all(map(_IDENTIFIER.fullmatch, parts)) else None


def _looks_secret(text: str) -> bool:
    """Tell whether the text holds a known token, names itself a secret, or has a long word that looks random."""
    if holds_token(text) or _ALWAYS_PRIVATE.search(text):
        return True
    return any(_looks_random(word) for word in _UNBROKEN_WORD.findall(text))


def _looks_random(word: str) -> bool:
    """Tell a key from a name such as `Qwen2ForCausalLM`, which is mostly made of syllables."""
    in_syllables = sum(map(len, re.findall(r"[A-Z]?[a-z]{2,}", word)))
    return len(re.findall(r"\d+", word)) > 2 or in_syllables < 0.6 * len(word)


def public_run_name(name: object) -> str:
    """Return the name that a run has in a tracker, as it may be shown. The Trainer names a run after its folder."""
    if not isinstance(name, str) or _EMAIL_OR_KEY.search(name):
        return ""
    return str(publishable(" ".join(name.split()), "folder") or "")
