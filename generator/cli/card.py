"""`card`: attach a run's report to a model card."""

import difflib
import os
import shlex
from argparse import Namespace
from pathlib import Path

from generator.card import Card, prepare_card
from generator.card.model_folder import README, inspect_folder
from generator.card.resolve_run import resolve_run
from generator.card.weights import StatedStep
from generator.cli.messages import DONE, say
from generator.model import words


def run(options: Namespace) -> int:
    folder = Path(os.path.expanduser(options.into))
    model_folder = inspect_folder(folder)
    resolved = resolve_run(options.run, options.config, model_folder)
    card = prepare_card(resolved, model_folder, StatedStep(options.step, options.epoch))
    if options.dry_run:
        _show_change(card, folder)
        _report(card, folder, "Would write")
        return DONE

    card.write(folder)
    _report(card, folder, "Wrote")
    say("Nothing was uploaded. To upload the card:")
    for command in _upload_commands(card, folder):
        say(f"  {command}")
    return DONE


def _upload_commands(card: Card, folder: Path) -> list[str]:
    """Return a command for each file, since no spelling of several `--include`s suits every version of `hf`.

    Before huggingface_hub 1.0, a repeated `--include` keeps only its last pattern. From 1.0, each takes only one.
    """
    commands = []
    for name in card.files:
        name_on_hub = README if name == card.readme_name else name
        commands.append(shlex.join(["hf", "upload", "OWNER/MODEL", str(folder / name), name_on_hub]))
    return commands


def _show_change(card: Card, folder: Path) -> None:
    old_lines = card.before.get(card.readme_name, b"").decode().splitlines()
    new_lines = card.files[card.readme_name].decode().splitlines()
    readme = folder / card.readme_name
    for line in difflib.unified_diff(old_lines, new_lines, str(readme), f"{readme} (new)", lineterm=""):
        say(line)


def _report(card: Card, folder: Path, verb: str) -> None:
    for remark in card.remarks:
        say(remark)
    if card.changed:
        say(f"{verb} {words.listing(card.changed)} in {folder}.")
    else:
        say(f"The card in {folder} is up to date.")
