"""Recognise secrets and personal details: by a setting's key, or by the look of a value."""

import re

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

_UNBROKEN_WORD = re.compile(r"[A-Za-z0-9]{16,}")
MOST_NUMBERS_IN_A_NAME = 2
LEAST_SHARE_OF_SYLLABLES = 0.6


def is_private(key: str, value: object) -> bool:
    """Tell whether a setting that the user named is secret or personal. A doubtful one is."""
    if _ALWAYS_PRIVATE.search(key):
        return True
    words = words_of(key)
    if words and words[-1] in _PRIVATE_LAST_WORDS:
        return True
    if isinstance(value, int | float):
        return False
    return any(_PRIVATE_TEXT_WORD.fullmatch(word) for word in words)


def words_of(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key)]


def holds_token(text: str) -> bool:
    """Tell whether the text has an access token of a well-known form in it, or gives a secret after its name."""
    if "://" not in text and _GIVEN_SECRET.search(text):  # a URL loses its user and its query anyway
        return True
    return _KNOWN_TOKEN.search(text) is not None


def looks_secret(text: str) -> bool:
    """Tell whether the text holds a known token, names itself a secret, or has a long word that looks random."""
    if holds_token(text) or _ALWAYS_PRIVATE.search(text):
        return True
    return any(_looks_random(word) for word in _UNBROKEN_WORD.findall(text))


def _looks_random(word: str) -> bool:
    """Tell a key from a name such as `Qwen2ForCausalLM`, which is mostly made of syllables."""
    in_syllables = sum(map(len, re.findall(r"[A-Z]?[a-z]{2,}", word)))
    return len(re.findall(r"\d+", word)) > MOST_NUMBERS_IN_A_NAME or in_syllables < LEAST_SHARE_OF_SYLLABLES * len(word)


# Folders' names


# Ray Tune names a trial's folder `<function>_<trial id>_<number>_<key>=<value>,<key>=<value>_<date>`.
_TRIAL_FOLDER = re.compile(
    r"(?P<start>.*?_(?:[0-9a-f]{5}_\d{5}|[0-9a-f]{8})_\d+_)(?P<settings>.*=.*?)(?P<date>(?:_\d{4}-[\d_-]{14})?)"
)


def without_trial_secrets(folder_name: str) -> str:
    """Return a folder's name without the private settings that Ray Tune has spelled out in it."""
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
