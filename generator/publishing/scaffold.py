"""A first config and a GitHub Pages workflow, fitted to the runs and to the repository."""

import itertools
import json
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from generator.config import DEFAULT_FILE
from generator.formats.secrecy import file_holds_secret
from generator.model import words
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.model.site_files import MANIFEST
from generator.pipeline import Plan
from generator.publishing import repository
from generator.publishing.entries import config_entries, portable
from generator.publishing.inputs import run_files
from generator.site.assets import TEMPLATES
from generator.site.manifest import owned_files
from generator.sources import Job, is_url

WORKFLOW = ".github/workflows/pages.yml"
FILL_IN = "git+https://github.com/OWNER/trainer-report"
OUTPUT_NAMES = ("output", "site", "trainer-report-site")
MOST_FILES_NAMED = 5


@dataclass(frozen=True)
class Scaffold:
    """The files that were written, those that existed and were kept, and the steps that are left to the user."""

    written: list[str]
    kept: list[str]
    to_do: list[str]


def write_scaffold(plan: Plan, standings: Standings) -> Scaffold:
    """Writes the config and the workflow into the current folder. A file that exists is kept."""
    top = repository.top_above()
    if top:
        raise ReportError(f"GitHub runs only the workflows at the top of a repository; run `init` in {top}")

    site_url = repository.pages_url()
    output = _free_output()
    files = {DEFAULT_FILE: _config_text(plan, standings, site_url, output), WORKFLOW: _workflow_text(plan, output)}
    kept = [name for name in files if os.path.lexists(name)]
    new_files = {name: text for name, text in files.items() if name not in kept}
    if not new_files:
        raise ReportError(f"{' and '.join(kept)} exist already, and `init` overwrites nothing; edit or remove them")

    _create(new_files)
    to_do = list(_steps_left(plan, new_files.get(WORKFLOW, ""), site_url))
    return Scaffold(list(new_files), kept, to_do)


def _config_text(plan: Plan, standings: Standings, site_url: str | None, output: str) -> str:
    first_job = plan.jobs[0]
    headline = standings.in_order[0].scoring.headline
    return _render(
        "site_config.yaml.j2",
        title=Path.cwd().name or "Training runs",
        site_url=site_url,
        output=output,
        entries=config_entries(plan, standings.reports),
        example_path=portable(first_job.url or str(first_job.location.path)),
        example_metric=headline.key if headline else "eval_loss",
    )


def _workflow_text(plan: Plan, output: str) -> str:
    origin = repository.install_source()
    is_remote = _has_remote_source(plan)
    package = "trainer-report[remote]" if is_remote else "trainer-report"
    return _render(
        "pages.yml.j2",
        branch=repository.current_branch(),
        output=output,
        origin=origin,
        is_remote=is_remote,
        requirement=f"{package} @ {origin or FILL_IN}",
    )


def _has_remote_source(plan: Plan) -> bool:
    return any(is_url(entry.path) for entry in plan.config.runs)


def _free_output() -> str:
    """Choose a folder for the site that holds nothing of the user's, since the workflow publishes all of it."""
    numbered_names = (f"{OUTPUT_NAMES[-1]}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain(OUTPUT_NAMES, numbered_names) if _is_free(Path(name)))


def _is_free(folder: Path) -> bool:
    """Tell whether the folder is missing, is empty, or holds only what a build wrote."""
    if not os.path.lexists(folder):
        return True
    if folder.is_symlink() or not folder.is_dir():
        return False
    try:
        built_files = {MANIFEST, *owned_files(folder)}
    except (ReportError, OSError):
        return False
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return all(file.relative_to(folder).as_posix() in built_files for file in files)


def _render(template: str, **values: object) -> str:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES / "init"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = _quoted
    return templates.get_template(template).render(values)


def _quoted(text: str) -> str:
    """The text as a YAML string, which any JSON string is."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _create(files: Mapping[str, str]) -> None:
    try:
        for name in files:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with open(name, "x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        remedy = "run `init` where you may write"
        raise ReportError(f"{error.filename}: can't be written ({error.strerror}); {remedy}") from None


def _steps_left(plan: Plan, workflow: str, site_url: str | None) -> Iterator[str]:
    """What the user must still do to publish the site, in order."""
    for number, line in enumerate(workflow.splitlines(), start=1):
        if FILL_IN in line:
            place = f"line {number} of {WORKFLOW}"
            yield f"On {place}, fill in the git address to install this tool from (it is not on PyPI)."
    if not site_url:
        yield f"Set `site_url` in {DEFAULT_FILE}, so that model cards can link to the site."

    local_jobs = [job for job in plan.jobs if not job.url]
    if any(not job.location.path.is_relative_to(Path.cwd()) for job in local_jobs):
        yield f"Copy the runs' records into this repository, but none with a secret, and point {DEFAULT_FILE} there."
    if _has_remote_source(plan):
        yield "If a Hub repository is private, add a read token as the repository secret HF_TOKEN."

    files = [DEFAULT_FILE, WORKFLOW, *_needed_files(local_jobs)]
    secret_files = [file for file in files if file_holds_secret(Path(file))]
    clean_files = [file for file in files if file not in secret_files and not os.path.isabs(file)]
    if secret_files:
        yield from _commit_around_secrets(clean_files, secret_files)
    else:
        yield from _commit_all(clean_files)
    yield "On GitHub, choose Settings > Pages > Source: GitHub Actions. Then push."


def _needed_files(jobs: list[Job]) -> list[str]:
    """Return the files that the runs are read from. Those in this repository are relative to it."""
    return sorted({portable(str(file)) for job in jobs for file in run_files(job)})


def _commit_around_secrets(clean_files: list[str], secret_files: list[str]) -> Iterator[str]:
    """Yield steps that name every file, since any general advice would cover the secret ones too."""
    yield (
        "Keep these files out of git, since each seems to hold a token or a password. "
        f"The published site will lack what only they record: {shlex.join(secret_files)}"
    )
    tracked = repository.tracked_by_git(secret_files)
    if tracked:
        yield f"Git tracks some already, so revoke their secrets, and run: git rm --cached {shlex.join(tracked)}"
    if clean_files:
        force = " -f" if repository.ignored_by_git(clean_files) else ""
        yield f"Commit only the other files: git add{force} {shlex.join(clean_files)}"


def _commit_all(files: list[str]) -> Iterator[str]:
    """Yield steps that put forward only these files. Others beside them were not searched for secrets."""
    ignored = repository.ignored_by_git(files)
    if ignored:
        problem = f"Git ignores {words.count(len(ignored), 'file')} that the site needs ({_names(ignored)})"
        yield f"{problem}. Run: git add -f {shlex.join(ignored)}"
    read_files = [file for file in files if file not in (DEFAULT_FILE, WORKFLOW)]
    if read_files:
        count = words.count(len(read_files), "file")
        yield f"Commit the two files, and the {count} that the runs are read from ({_names(read_files)})."
    else:
        yield "Commit the two files."


def _names(files: list[str]) -> str:
    return words.listing(sorted({os.path.basename(file) for file in files}), MOST_FILES_NAMED)
