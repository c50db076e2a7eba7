"""The reference pages' examples run, and the pages leave nothing public out."""

import re
import shlex
import shutil
import subprocess
import sys
import typing

import pytest

from generator.analysis.rules import RULES
from generator.charts.description import LIGHT
from generator.cli.arguments import make_parser
from generator.config import blocks, schema
from generator.model import summary
from tests.docs.manual import REFERENCE, blocks_of
from tests.runs import ROOT, SWEEP

KINDS_OF_EXPORT = ("chart", "table", "history")


def examples_in(language):
    examples = []
    for page in REFERENCE:
        for block in blocks_of(page):
            if block.language == language:
                examples.append(pytest.param(block.code, id=page.name))
    return examples


def undocumented(names, page_name):
    text = (ROOT / "docs" / page_name).read_text(encoding="utf-8")
    return [name for name in names if not re.search(rf"`{re.escape(name)}[` ]", text)]


def keys_of(*sections):
    keys = []
    for section in sections:
        keys += section.key_names()
    return keys


@pytest.fixture
def project(tmp_path):
    """The folders that the examples speak of."""
    shutil.copytree(SWEEP / "lr2e-3-bs32-seed1", tmp_path / "outputs" / "run1")
    shutil.copytree(SWEEP / "lr2e-3-bs8-seed1", tmp_path / "outputs" / "run2")
    (tmp_path / "model").mkdir()
    return tmp_path


@pytest.mark.parametrize("code", examples_in("console"))
def test_a_command_example_runs(project, cli, code):
    for line in code.splitlines():
        prompt, program, *arguments = shlex.split(line, comments=True)
        assert (prompt, program) == ("$", "trainer-report")
        assert cli(*arguments).status == 0


@pytest.mark.parametrize("code", examples_in("python"))
def test_a_python_example_builds_a_site(project, code):
    (project / "example.py").write_text(code)
    subprocess.run([sys.executable, "example.py"], cwd=project, check=True)
    assert (project / "site" / "runs" / "run1" / "index.html").is_file()


@pytest.mark.parametrize("code", examples_in("yaml"))
def test_a_config_example_builds(project, cli, code):
    (project / "site_config.yaml").write_text(code)
    assert cli("build").out.endswith("2 runs, 1 board.\n")


@pytest.mark.parametrize("code", examples_in("markdown"))
def test_a_write_up_example_builds(project, cli, code):
    (project / "site_config.yaml").write_text("runs: outputs\npages: notes.md")
    (project / "notes.md").write_text(code)
    assert cli("build").status == 0
    assert "Figure 1." in (project / "output" / "pages" / "notes" / "index.html").read_text(encoding="utf-8")


def test_every_command_and_option_is_documented():
    _, parsers_by_command = make_parser()
    names = [command for command in parsers_by_command if command not in KINDS_OF_EXPORT]
    names += [f"export {kind}" for kind in KINDS_OF_EXPORT]
    for parser in parsers_by_command.values():
        names += re.findall(r"--[a-z-]+", parser.format_help())
    assert undocumented(names, "commands.md") == []


def test_every_config_key_is_documented():
    keys = keys_of(schema.Keys, schema.RunConfig, schema.BoardConfig, schema.MetricConfig, schema.DatasetConfig)
    assert undocumented(keys, "configuration.md") == []


def test_every_key_of_a_block_is_documented():
    assert undocumented([*blocks.ChartBlock.model_fields, *blocks.TableBlock.model_fields], "write-ups.md") == []


def test_every_colour_is_documented():
    assert undocumented([f"--{name}" for name in LIGHT], "configuration.md") == []


def test_every_rule_has_an_entry_of_its_own():
    manual = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    entries = re.findall(r"^### (.+)", manual, flags=re.MULTILINE)
    assert sorted(entries) == sorted(RULES)


def test_every_summary_field_is_documented():
    fields = []
    for shape in vars(summary).values():
        if typing.is_typeddict(shape):
            fields += shape.__annotations__
    assert undocumented(fields, "api.md") == []
