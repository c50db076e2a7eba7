"""The README and each guide are followed from top to bottom, and every command prints what they show."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.docs.manual import GUIDES, README, blocks_of
from tests.runs import EXAMPLES, ROOT

LEFT_OUT = "..."


@pytest.fixture
def clone(tmp_path):
    """What the guides use of a fresh clone."""
    folder = tmp_path / "trainer-report"
    shutil.copytree(EXAMPLES, folder / "examples")
    shutil.copy(ROOT / "site_config.yaml", folder)
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=folder, check=True)
    return folder


def commands_in(code):
    """Each command of a console block, with the output that is shown below it."""
    for part in re.split(r"(?m)^\$ ", code)[1:]:
        command, output = re.split(r"(?<!\\)\n", part, maxsplit=1)
        yield command, output


def start(command, folder):
    script = f'trainer-report() {{ exec "{sys.executable}" -m generator "$@"; }}\n{command}'
    environment = {**os.environ, "COLUMNS": "100", "PYTHONUNBUFFERED": "1"}
    return subprocess.Popen(
        ["bash", "-c", script], cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def printed_by(command, folder):
    if command.startswith("trainer-report serve"):
        return first_lines_of_server(command, folder)
    with start(command, folder) as process:
        return process.stdout.read()


def first_lines_of_server(command, folder):
    """It takes a free port, which is then shown as the usual one."""
    with start(f"{command} --port 0", folder) as process:
        lines = process.stdout.readline() + process.stdout.readline()
        process.terminate()
    return re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:8000", lines)


def on_one_line(text):
    """The count of checked rules is left out, as every new rule would change it."""
    return re.sub(r"\d+ rules\b", "N rules", " ".join(text.split()))


def assert_is_shown(printed, shown):
    """White space doesn't count, and a line of three dots stands for any lines."""
    parts = re.split(rf"(?m)^\s*{re.escape(LEFT_OUT)}\s*$", shown)
    pattern = ".*".join(re.escape(on_one_line(part)) for part in parts)
    assert re.fullmatch(pattern, on_one_line(printed)), f"it now prints:\n{printed}"


@pytest.mark.parametrize("page", [README, *GUIDES], ids=lambda page: page.name)
def test_a_guide_works_as_written(page, clone):
    steps_taken = 0
    for block in blocks_of(page):
        if block.file:
            (clone / block.file).parent.mkdir(parents=True, exist_ok=True)
            (clone / block.file).write_text(block.code, encoding="utf-8")
        elif block.language == "python":
            subprocess.run([sys.executable, "-c", block.code], cwd=clone, check=True)
            steps_taken += 1
        elif block.language == "console":
            for command, shown in commands_in(block.code):
                assert_is_shown(printed_by(command, clone), shown)
                steps_taken += 1
    assert steps_taken > 0
