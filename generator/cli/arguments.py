"""The command line."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import Any

_SOURCE = "a state file, a run folder, a folder of runs, a quoted glob pattern, or a URL such as hf://owner/model"
_EXIT = "exit status: 0 done; 1 failed, and nothing was changed; 2 wrong usage; 3 a finding reached --fail-on"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata

        try:
            print(f"trainer-report {metadata.version('trainer-report')}")
        except metadata.PackageNotFoundError:
            print("trainer-report (a checkout, not installed)")
        parser.exit()


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most:,}")
        return int(text)

    return read


def _step(text: str) -> int:
    if not text.removeprefix("checkpoint-").isdecimal():
        raise argparse.ArgumentTypeError("must be a step, such as 500")
    return int(text.removeprefix("checkpoint-"))


def _add_inputs(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "sources", nargs="*", metavar="SOURCE", help=f"{_SOURCE}; with none, the config lists the runs"
    )
    command.add_argument("-c", "--config", help="the YAML config (default, when no SOURCE is given: site_config.yaml)")
    command.add_argument(
        "--rank-by", metavar="METRIC", help="rank all runs that have no `board` together on this metric"
    )
    command.add_argument("--strict", action="store_true", help="fail if a run can't be read, instead of skipping it")
    command.add_argument(
        "--jobs",
        type=_whole_number(1, 1024),
        metavar="N",
        help="processes that read runs (default: all cores, if that pays)",
    )


def make_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser(
        prog="trainer-report",
        description="Report on Hugging Face Trainer runs from their trainer_state.json: what to ship, and what went "
        "wrong. Start with `trainer-report check outputs/` or `trainer-report build outputs/`.",
        epilog=_EXIT,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(
            name,
            help=summary,
            description=description,
            epilog=f"example: trainer-report {name} {example}",
            allow_abbrev=False,
        )

    build = add("build", "write the site: a leaderboard, and a page for each run", "outputs/ -o site")
    _add_inputs(build)
    build.add_argument(
        "-o", "--output", metavar="DIR", help="where to write (default: the config's `output`, else output)"
    )

    check = add(
        "check", "print the leaderboard, verdicts and findings, and write nothing", "outputs/ --fail-on warning"
    )
    _add_inputs(check)
    check.add_argument("--json", action="store_true", help="print what summary.json would hold")
    check.add_argument(
        "--fail-on",
        choices=("error", "warning", "note"),
        metavar="LEVEL",
        help="exit with 3 on a finding of this level (error, warning, note) or worse",
    )

    serve = add("serve", "preview the site on this machine, and refresh it as runs or the config change", "outputs/")
    _add_inputs(serve)
    serve.add_argument(
        "--port",
        type=_whole_number(0, 65535),
        default=8000,
        metavar="N",
        help="the port on 127.0.0.1 (default: 8000; 0 takes a free one)",
    )

    card = add(
        "card",
        "add a run's verdict, curves and results to a model card; nothing is uploaded",
        "outputs/run1 --into my-model",
    )
    card.add_argument("run", metavar="RUN", help="a run's id or name from the config, or a SOURCE that is one run")
    card.add_argument(
        "--into",
        required=True,
        metavar="MODEL_DIR",
        help="the model's folder: its README.md is edited, and training-curves.png and training-report.html are added",
    )
    card.add_argument("-c", "--config", help="the YAML config (default: site_config.yaml, if there is one)")
    card.add_argument(
        "--step",
        type=_step,
        metavar="N",
        help="the step whose weights are in MODEL_DIR (default: worked out from the run)",
    )
    card.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")

    init = add(
        "init",
        "write a commented site_config.yaml and a GitHub Pages workflow here; nothing is overwritten",
        "outputs/",
    )
    init.add_argument("sources", nargs="*", metavar="SOURCE", help=f"{_SOURCE} (default: this folder)")
    return parser, commands.choices


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser, commands = make_parser()
    if not (sys.argv[1:] if arguments is None else arguments):
        parser.exit(2, parser.format_help())
    options, extra = parser.parse_known_args(arguments)
    # argparse takes only one stretch of SOURCEs, but people also put some after an option.
    if extra and ("sources" not in options or any(word.startswith("-") for word in extra)):
        commands[options.command].error(f"unrecognized arguments: {' '.join(map(ascii, extra))}")
    if extra:
        options.sources += extra
    return options
