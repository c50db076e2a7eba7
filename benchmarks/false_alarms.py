"""How often a simulated healthy run gets a warning or an error. Run it as `python -m benchmarks.false_alarms`."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from benchmarks.inputs.healthy_runs import Log, reinforcement_log, supervised_log
from generator.analysis.facts import derive_facts
from generator.analysis.rules import diagnose
from generator.readers.base import run_from_rows

Simulation = Callable[[np.random.Generator], Log]

SIMULATIONS: dict[str, Simulation] = {"supervised": supervised_log, "reinforcement": reinforcement_log}
RUNS = 2000


def false_alarms(simulate: Simulation, seeds: range) -> dict[int, str]:
    """The seed of each simulated run that got a warning or an error, and the rule that gave the worst."""
    alarms = {}
    for seed in seeds:
        log = simulate(np.random.default_rng(seed))
        run = run_from_rows(log, "state", by_trainer=True, max_steps=log[-1]["step"])
        # The simulated runs save no weights, which is not what is measured here.
        worst = diagnose(derive_facts(run, (), {}), ignored=["best-not-saved"]).worst
        if worst and worst.level != "note":
            alarms[seed] = worst.rule
    return alarms


def main() -> None:
    print("| Healthy runs | With a warning or an error | Rules |\n|---|---|---|")
    for name, simulate in SIMULATIONS.items():
        alarms = false_alarms(simulate, range(RUNS))
        rules = ", ".join(f"{rule} {count}" for rule, count in Counter(alarms.values()).most_common())
        print(f"| {RUNS:,} {name} | {len(alarms)} ({len(alarms) / RUNS:.2%}) | {rules} |")


if __name__ == "__main__":
    main()
