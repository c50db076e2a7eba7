"""The baseline: the plain script that one would write first, with one Altair chart and one page for each run."""

import json
import sys
from pathlib import Path

import altair as alt

runs, output = map(Path, sys.argv[1:])
output.mkdir()
for path in runs.rglob("trainer_state.json"):
    history = json.loads(path.read_text())["log_history"]
    keys = ("loss", "eval_loss", "eval_accuracy", "grad_norm", "learning_rate")
    rows = [{"step": row["step"], "metric": key, "value": row[key]} for row in history for key in keys if key in row]
    lines = alt.Chart({"values": rows}).mark_line().encode(x="step:Q", y="value:Q", row="metric:N")
    lines.resolve_scale(y="independent").save(output / f"{path.parent.name}.html")
