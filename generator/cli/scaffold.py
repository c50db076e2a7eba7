"""Write a first config and a GitHub Pages workflow, fitted to the runs and the repository."""

import itertools
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from generator.config.loading import DEFAULT_FILE
from generator.inputs import run_files
from generator.model import slugs, words
from generator.model.board import Standings
from generator.model.errors import ReportError
from generator.model.report import Report
from generator.model.summary import MANIFEST
from generator.pipeline import Plan
from generator.readers.scrub import file_holds_secret, without_credentials
from generator.site.assets import TEMPLATES
from generator.site.writer import owned_files
from generator.sources.paths import is_pattern, split_pattern
from generator.sources.remote.download import is_url
from generator.sources.source import Source

# What git and pip know about the current repository and about this tool's origin.


_GITHUB_REMOTE = re.compile(r"github\.com[:/](?P<owner>[\w-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?$")


def top_above() -> str | None:
    """The top of the repository, if the current folder lies below it."""
    if not _git("rev-parse", "--show-prefix"):
        return None
    return _git("rev-parse", "--show-toplevel")


def current_branch() -> str:
    return _git("symbolic-ref", "--short", "HEAD") or "main"


def pages_url() -> str | None:
    """Where GitHub Pages would publish this repository's site."""
    remote = _GITHUB_REMOTE.search(_git("remote", "get-url", "origin"))
    if not remote:
        return None
    host = f"{remote['owner'].lower()}.github.io"
    if remote["name"].lower() == host:
        return f"https://{host}/"
    return f"https://{host}/{remote['name']}/"


def ignored_by_git(paths: Iterable[str]) -> list[str]:
    listed = _git("check-ignore", "--stdin", "-z", feed="\0".join(paths))
    return [path for path in listed.split("\0") if path]


def tracked_by_git(paths: Iterable[str]) -> list[str]:
    tracked = set(_git("ls-files", "-z").split("\0"))
    return [path for path in paths if path in tracked]


def install_source() -> str | None:
    """Where pip got this tool, if a workflow can get it there too."""
    try:
        recorded = metadata.distribution("trainer-report").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    record = json.loads(recorded or "{}")
    entry_path = without_credentials(record.get("url", ""))
    if not entry_path.startswith("https://"):
        return None
    version_control = record.get("vcs_info")
    if version_control:
        entry_path = f"{version_control['vcs']}+{entry_path}@{version_control['commit_id']}"
    if "subdirectory" in record:
        entry_path += f"#subdirectory={record['subdirectory']}"
    return entry_path


def _git(*arguments: str, feed: str = "") -> str:
    """What git prints; nothing if it fails or is not installed."""
    command = ["git", *arguments]
    try:
        finished = subprocess.run(command, input=feed, capture_output=True, text=True, errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return finished.stdout.strip()


# The entries that `init` writes under `runs`, such that every clone of the repository builds the same addresses.


@dataclass(frozen=True)
class Entry:
    path: str
    id: str | None = None
    prefix: str | None = None


def config_entries(plan: Plan, reports: Sequence[Report]) -> list[Entry]:
    """An entry for each SOURCE, as it was given, so that runs added to it later are found too.

    A SOURCE that is one run gets an `id`: it would be named after its folder, which may be the clone itself. Others
    get a `prefix` if there are several, since two of them may come to hold runs of one name.
    """
    entry_paths = list(dict.fromkeys(portable(entry.path) for entry in plan.config.runs))
    taken_prefixes: set[str] = set()
    entries = []
    for entry_path in entry_paths:
        sources = _sources_at(entry_path, plan)
        is_one_run = len(sources) == 1 and not _is_file_of_several_runs(sources[0], reports)
        if is_one_run:
            entries.append(Entry(entry_path, id=sources[0].identity.id))
        # An entry with an `id` finds that run alone, so any others within its folder need an entry of their own.
        if is_one_run and entry_path != "." and not _has_runs_within(sources[0], plan):
            continue
        prefix = None
        if len(entry_paths) > 1:
            prefix = slugs.claim(_prefix(entry_path, entry_paths), taken_prefixes)
        entries.append(Entry(entry_path, prefix=prefix))
    return entries


def portable(entry_path: str) -> str:
    """The entry_path as a committed config may hold it: with no credential, and relative if it lies in this folder."""
    if is_url(entry_path):
        return without_credentials(entry_path)
    path = _absolute(entry_path)
    if path.is_relative_to(Path.cwd()):
        return path.relative_to(Path.cwd()).as_posix()
    return entry_path


def _absolute(entry_path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(entry_path)))


def _sources_at(entry_path: str, plan: Plan) -> list[Source]:
    """The runs that the SOURCE itself is: their folder, or a file or checkpoint of theirs."""
    if is_pattern(entry_path) and not os.path.exists(entry_path):
        return []
    if is_url(entry_path):
        return [source for source in plan.sources if source.url == entry_path]
    path = _absolute(entry_path)
    sources = []
    for source in plan.sources:
        record_folders = [record.parent for record in source.files if record.parent != source.path.parent]
        if path in (source.path, *source.files, *record_folders):
            sources.append(source)
    return sources


def _is_file_of_several_runs(source: Source, reports: Sequence[Report]) -> bool:
    """An `id` would mean the file's last run, and so pass on with every run that is added."""
    runs_there = [report for report in reports if report.identity.place == source.identity.place]
    return source.is_lone_file and len(runs_there) > 1


def _has_runs_within(source: Source, plan: Plan) -> bool:
    return any(source.path in other.path.parents for other in plan.sources)


def _prefix(entry_path: str, entry_paths: list[str]) -> str:
    """The entry_path's own name: `bert` for `outputs/bert/*`. Where another has that name too, the folder above joins."""
    folders = _named_folders(entry_path)
    namesakes = [other for other in entry_paths if _named_folders(other)[-1:] == folders[-1:]]
    if len(namesakes) > 1:
        return slugs.slug("-".join(folders[-2:]))
    return slugs.slug("-".join(folders[-1:]))


def _named_folders(entry_path: str) -> tuple[str, ...]:
    """The parts of the path before its first wildcard."""
    fixed_parts, _ = split_pattern(Path(entry_path).parts)
    return fixed_parts


# A first config and a GitHub Pages workflow, fitted to the runs and to the repository.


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
    top = top_above()
    if top:
        raise ReportError(f"GitHub runs only the workflows at the top of a repository; run `init` in {top}")

    site_url = pages_url()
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
    first_source = plan.sources[0]
    headline = standings.in_order[0].scoring.headline
    return _render(
        "site_config.yaml.j2",
        title=Path.cwd().name or "Training runs",
        site_url=site_url,
        output=output,
        entries=config_entries(plan, standings.reports),
        example_path=portable(first_source.url or str(first_source.path)),
        example_metric=headline.key if headline else "eval_loss",
    )


def _workflow_text(plan: Plan, output: str) -> str:
    origin = install_source()
    is_remote = _has_remote_source(plan)
    package = "trainer-report[remote]" if is_remote else "trainer-report"
    return _render(
        "pages.yml.j2",
        branch=current_branch(),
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

    local_sources = [source for source in plan.sources if not source.url]
    if any(not source.path.is_relative_to(Path.cwd()) for source in local_sources):
        yield f"Copy the runs' records into this repository, but none with a secret, and point {DEFAULT_FILE} there."
    if _has_remote_source(plan):
        yield "If a Hub repository is private, add a read token as the repository secret HF_TOKEN."

    files = [DEFAULT_FILE, WORKFLOW, *_needed_files(local_sources)]
    secret_files = [file for file in files if file_holds_secret(Path(file))]
    clean_files = [file for file in files if file not in secret_files and not os.path.isabs(file)]
    if secret_files:
        yield from _commit_around_secrets(clean_files, secret_files)
    else:
        yield from _commit_all(clean_files)
    yield "On GitHub, choose Settings > Pages > Source: GitHub Actions. Then push."


def _needed_files(sources: list[Source]) -> list[str]:
    """Return the files that the runs are read from. Those in this repository are relative to it."""
    return sorted({portable(str(file)) for source in sources for file in run_files(source)})


def _commit_around_secrets(clean_files: list[str], secret_files: list[str]) -> Iterator[str]:
    """Yield steps that name every file, since any general advice would cover the secret ones too."""
    yield (
        "Keep these files out of git, since each seems to hold a token or a password. "
        f"The published site will lack what only they record: {shlex.join(secret_files)}"
    )
    tracked = tracked_by_git(secret_files)
    if tracked:
        yield f"Git tracks some already, so revoke their secrets, and run: git rm --cached {shlex.join(tracked)}"
    if clean_files:
        force = " -f" if ignored_by_git(clean_files) else ""
        yield f"Commit only the other files: git add{force} {shlex.join(clean_files)}"


def _commit_all(files: list[str]) -> Iterator[str]:
    """Yield steps that put forward only these files. Others beside them were not searched for secrets."""
    ignored = ignored_by_git(files)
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
