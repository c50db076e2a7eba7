"""Builds runs with results beside them."""

import json

from tests.runs import TEST_DATA, state, until, write

REAL_HARNESS_FILE = next((TEST_DATA / "harness").glob("results_*.json"))


def trained(folder, *, loads_best=False, checkpoints=(200, 400), losses=(0.9, 0.5, 0.6, 0.7)):
    """A finished run of 400 steps, evaluated on 400 examples, whose best step is 200."""
    evals = {"eval_loss": losses, "eval_accuracy": [0.5, 0.8, 0.75, 0.7]}
    content = state(evals=evals, summary=True, best_metric=min(losses), best_model_checkpoint="out/checkpoint-200")
    arguments = {"load_best_model_at_end": loads_best, "metric_for_best_model": "loss"}
    for step in checkpoints:
        write(folder / f"checkpoint-{step}", until(content, step))
    return write(folder, content, arguments)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def benchmark(folder, model, accuracy, *, error=0.005, shots=0, used=10_000, day=1, task="hellaswag", **further):
    """Writes one task's results where the harness does, when it is given this folder as `--output_path`."""
    content = {
        "results": {task: {"alias": task, "acc,none": accuracy, "acc_stderr,none": error}},
        "versions": {task: 1.0},
        "n-shot": {task: shots},
        "higher_is_better": {task: {"acc": True}},
        "n-samples": {task: {"original": 10_000, "effective": used}},
        "config": {"model": "hf", "model_args": f"pretrained={model},dtype=bfloat16", "batch_size": 8},
        "date": 1.7e9 + day * 86_400,
        **further,
    }
    model_folder = str(model).replace("/", "__")[-80:]
    return put(folder / model_folder / f"results_2025-01-{day:02}T10-00-00.000000.json", content)
