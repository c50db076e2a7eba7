"""What git and pip know about the current repository and about this tool's origin."""

import json
import re
import subprocess
from collections.abc import Iterable
from importlib import metadata

from generator.sources import without_credentials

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
    source = without_credentials(record.get("url", ""))
    if not source.startswith("https://"):
        return None
    version_control = record.get("vcs_info")
    if version_control:
        source = f"{version_control['vcs']}+{source}@{version_control['commit_id']}"
    if "subdirectory" in record:
        source += f"#subdirectory={record['subdirectory']}"
    return source


def _git(*arguments: str, feed: str = "") -> str:
    """What git prints; nothing if it fails or is not installed."""
    command = ["git", *arguments]
    try:
        finished = subprocess.run(command, input=feed, capture_output=True, text=True, errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return finished.stdout.strip()
