"""Read what `config.json` and `adapter_config.json` say about the model that was trained."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from generator.model.settings import MODEL, ModelFiles
from generator.readers.scrub import free_settings, split

MOST_ENDINGS = 3
DIGEST_LENGTH = 8

# Where scripts save a run's weights, within its folder.
_WEIGHTS_FOLDER = re.compile(r"checkpoint-(\d{1,15})|(?:final|best|last|merged)(?:[-_](?:model|checkpoint|merged))?")

# These name labels and tokens, or say how the model was loaded and saved. They change nothing about its training.
_IDLE_KEY = re.compile(
    r"_.*|id2label|label2id|auto_map|task_specific_params|problem_type|finetuning_task|use_cache|return_dict"
    r"|(?:torch_)?dtype|gradient_checkpointing|output_(?:attentions|hidden_states|past)|.*_token_id|unsloth_.*"
)


def model_files(config: Mapping[str, Any], adapter_config: Mapping[str, Any]) -> ModelFiles:
    """Return the config's publishable values that no run shows by itself, and where the first weights came from."""
    unlisted = {key: value for key, value in config.items() if key not in MODEL}
    base_path = str(adapter_config.get("base_model_name_or_path") or config.get("_name_or_path") or "")
    weights_folder = _WEIGHTS_FOLDER.fullmatch(split(base_path.rstrip("/\\"))[-1])
    return ModelFiles(
        config=free_settings(_effective(unlisted)),
        base_endings=path_endings(base_path),
        base_step=int(weights_folder[1]) if weights_folder and weights_folder[1] else None,
        base_is_relative=base_path.startswith("."),
    )


def path_endings(path: str) -> tuple[str, ...]:
    """Return digests of the last one, two and three parts of a run's path, without a closing folder of weights."""
    parts = [part for part in split(path) if part not in ("", ".", "..")]
    if parts and _WEIGHTS_FOLDER.fullmatch(parts[-1]):
        parts.pop()
    endings = ["/".join(parts[-count:]) for count in range(1, min(len(parts), MOST_ENDINGS) + 1)]
    return tuple(hashlib.sha256(ending.encode(errors="replace")).hexdigest()[:DIGEST_LENGTH] for ending in endings)


def _effective(config: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the idle keys, also of a nested `text_config`. A null is a choice too, as in `classifier_dropout`."""
    effective: dict[str, Any] = {}
    for key, value in config.items():
        if _IDLE_KEY.fullmatch(key):
            continue
        if key.endswith("_config") and isinstance(value, Mapping):
            effective[key] = {name: inner for name, inner in value.items() if not _IDLE_KEY.fullmatch(name)}
        else:
            effective[key] = "none" if value is None else value
    return effective
