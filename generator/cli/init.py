"""`init`: write a first config and a GitHub Pages workflow."""

from argparse import Namespace

from generator import pipeline
from generator.cli.inputs import warn_about_inputs
from generator.cli.messages import DONE, say
from generator.cli.scaffold import write_scaffold
from generator.cli.workers import Processes
from generator.model import words


def run(options: Namespace) -> int:
    config = pipeline.configure({}, options.sources or ["."])
    with pipeline.planned(config) as plan, Processes(None) as workers:
        standings = pipeline.judge(plan, workers, strict=False)
        scaffold = write_scaffold(plan, standings)

    warn_about_inputs(standings, plan)
    say(f"Found {words.count(len(standings.reports), 'run')}. Wrote {words.listing(scaffold.written)}.")
    for name in scaffold.kept:
        say(f"Kept {name}, which exists already.")
    say("See the site now with `trainer-report serve`. To publish it:")
    for number, step in enumerate(scaffold.to_do, 1):
        say(f"  {number}. {step}")
    return DONE
