"""A verdict's first sentence: how the run ended, and where."""

from generator.analysis.facts import Facts

_SEEMING = {
    "finished": "seems to have finished",
    "stopped-early": "seems to have stopped early",
    "unfinished": "seems unfinished",
}


def write_outcome(facts: Facts) -> str:
    run = facts.run
    timeline = run.timeline
    of_plan = ""
    if run.max_steps:
        of_plan = f" of {timeline.figure(run.max_steps)}"

    if facts.divergence:
        return f"Diverged at {timeline.place(facts.divergence.step)}{of_plan}: {facts.divergence.cause}."
    if run.step == 0:
        return "The log holds no training step."
    if facts.status_evidence == "inferred":
        return f"The log ends at {timeline.place(run.step)}{of_plan}, and the run {_SEEMING[facts.status]}."
    if facts.status == "finished" and not (run.max_steps or run.planned_epochs):
        return f"Ended after {timeline.length(run.step)}."  # with no plan to compare, it may have stopped early
    if facts.status == "finished":
        return f"Finished after {timeline.length(run.step)}."
    if facts.status == "stopped-early":
        return f"Stopped early at {timeline.place(run.step)}{of_plan}."
    if facts.status == "unfinished":
        return f"Unfinished: the log ends at {timeline.place(run.step)}{of_plan}."
    return f"The log ends at {timeline.place(run.step)}{of_plan}."
