"""Set up `.venv` if need be, then run the tool, its tests or its benchmark. Only Python 3.11+ is needed.

python run.py build            any command of the tool
python run.py test [ARGS]      pytest
python run.py lint             ruff, mypy and the import check
python run.py benchmark
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")

TASKS = {
    "test": [[PYTHON, "-m", "pytest", "-n", "auto"]],
    "benchmark": [[PYTHON, "-m", "benchmarks"]],
    "lint": [
        [PYTHON, "-m", "ruff", "check"],
        [PYTHON, "-m", "ruff", "format", "--check"],
        [PYTHON, "-m", "mypy"],
        [str(SCRIPTS / "lint-imports")],
    ],
}


def install(extra: str) -> None:
    """Once for each version of pyproject.toml."""
    version = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    done = ENVIRONMENT / f"installed-{extra}-{version}"
    if not done.exists():
        print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=not any(SCRIPTS.glob("pip*")), symlinks=os.name != "nt")
        if subprocess.call([PYTHON, "-m", "pip", "install", "-q", "-e", f"{ROOT}[{extra}]"], stdout=sys.stderr):
            sys.exit("error: the installation failed; pip says why above")
        done.touch()


def main(arguments: list[str]) -> int:
    task = TASKS.get(arguments[0]) if arguments else None
    install("dev" if task else "remote")
    if task is None:
        return subprocess.call([PYTHON, "-m", "generator", *arguments])
    statuses = [subprocess.call([*command, *arguments[1:]], cwd=ROOT) for command in task]
    return next(filter(None, statuses), 0)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
