"""What the commands that read runs share: their config, and the warnings about their inputs."""

import os
from argparse import Namespace

from generator import pipeline
from generator.cli.messages import complain
from generator.config.loading import DEFAULT_FILE
from generator.config.schema import Config
from generator.model.board import Standings
from generator.model.errors import suggestion
from generator.sources.discover import excluded_paths
from generator.sources.ids import clash_warning
from generator.sources.predictions import unmatched_prediction_patterns
from generator.sources.results import unmatched_patterns


def chosen_config(options: Namespace) -> Config:
    """Load the config that `-c` names, or else the default file. SOURCEs without `-c` use no config."""
    if options.sources and not options.config:
        return pipeline.configure({}, options.sources, options.rank_by)
    return pipeline.configure(options.config or DEFAULT_FILE, options.sources, options.rank_by)


def warn_about_inputs(standings: Standings, plan: pipeline.Plan) -> None:
    """Warn of runs that were skipped or left no record, of ids that clash, and of config keys with no effect."""
    for run in standings.skipped:
        complain("warning", f"skipped {run.path}: {run.reason}")
    for note in plan.notes:
        complain("note", note)
    clashes = clash_warning([report.identity for report in standings.reports], plan.sources, plan.config)
    if clashes:
        complain("warning", *clashes)
    _warn_of_unused_excludes(plan.config)
    _warn_of_unused_metrics(standings, plan.config)
    for key, unmatched in (("results", unmatched_patterns), ("predictions", unmatched_prediction_patterns)):
        for pattern in unmatched(plan.sources):
            complain("warning", f"{plan.config.place(key)}: `{pattern}` matches no file; it is relative to each run")


def _warn_of_unused_excludes(config: Config) -> None:
    for pattern in config.exclude:
        if not any(os.path.lexists(path) for path in excluded_paths(config, pattern)):
            complain("warning", f"{config.place('exclude')}: `{pattern}` matches nothing; it is relative to the config")


def _warn_of_unused_metrics(standings: Standings, config: Config) -> None:
    used_names: set[str] = set()
    logged_keys: dict[str, object] = {}
    for report in standings.reports:
        used_names.update(report.origin.configured_metrics)
        logged_keys.update(report.metrics)
    for name in config.metrics:
        if name in used_names:
            continue
        message = f"{config.place('metrics')}: no run logs `{name}`"
        if logged_keys:
            message += f"; {suggestion(name, logged_keys)}"
        complain("warning", message)
