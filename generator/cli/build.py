"""`build`: write the site."""

import os
from argparse import Namespace

from generator import pipeline
from generator.cli.messages import DONE, complain, say
from generator.cli.reading import Processes, chosen_config, page_worker_count, warn_about_inputs
from generator.config.loading import DEFAULT_FILE
from generator.model import words
from generator.model.board import Standings
from generator.model.quoted_tables import is_about_own_scores
from generator.site.images import Gallery


def run(options: Namespace) -> int:
    config = chosen_config(options)
    output = config.output_folder(options.output)
    gallery = Gallery(config)
    with pipeline.planned(config, output) as plan, Processes(options.jobs) as workers:
        page_workers = page_worker_count(options.jobs, len(plan.sources))
        standings, lost_links = pipeline.build(
            plan, output, workers, gallery, strict=options.strict, page_workers=page_workers
        )

    warn_about_inputs(standings, plan)
    for warning in (*gallery.warnings, *lost_links):
        complain("warning", warning)
    if config.file is None and os.path.exists(DEFAULT_FILE):
        complain("note", f"{DEFAULT_FILE} was not used, since SOURCEs were given; add `-c {DEFAULT_FILE}` to use it")
    for report in standings.reports:
        for notice in report.origin.notices:
            if not is_about_own_scores(notice):  # the index has those
                complain("note", f"{report.identity.name}: {notice}")
    say(f"Wrote {output / 'index.html'}: {_counts(standings)}.")
    return DONE


def _counts(standings: Standings) -> str:
    """Format as `17 runs, 1 board, 2 with a warning or an error`."""
    counts = [words.count(len(standings.reports), "run"), words.count(len(standings.boards), "board")]
    troubled_runs = [report for report in standings.reports if report.diagnosis.has_warning_or_error]
    if troubled_runs:
        counts.append(f"{len(troubled_runs):,} with a warning or an error")
    return ", ".join(counts)
