"""Trackers' stores as files: deleted runs, live writers, damage, and other programs' databases."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

import generator
from benchmarks.inputs import states, trackers
from benchmarks.inputs.trackers import LoggedRun, protobuf
from generator.model.errors import UnreadableError
from generator.readers import databases, read_records, wandb
from tests.readers.test_trackers import STORES, losses, steps_of
from tests.runs import snapshot

LONG_RUN = LoggedRun("long", losses(range(10, 6001, 10)))
FIRST = LoggedRun("first", losses([10, 20]))
SECOND = LoggedRun("second", losses([5, 10, 15]))
DATABASES = {"mlflow": trackers.write_mlflow_database, "trackio": trackers.write_trackio}
in_each_database = pytest.mark.parametrize("tracker", DATABASES)


def names_in(path):
    return [record.name for record in read_records(path)]


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


# W&B


def test_a_record_may_span_blocks(tmp_path):
    run = LoggedRun("wide", losses([10, 20]), {"notes": "x " * wandb.BLOCK_BYTES, "seed": 3})
    (record,) = read_records(trackers.write_wandb(tmp_path / "run", run))
    assert (record.run.settings, steps_of(record), record.is_damaged) == ({"seed": 3}, [10, 20], False)


def test_a_long_run_is_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(wandb, "BATCH_BLOCKS", 1)
    (record,) = read_records(trackers.write_wandb(tmp_path / "run", LONG_RUN))
    assert steps_of(record) == list(range(10, 6001, 10))


@pytest.mark.parametrize("size", [1000, wandb.BLOCK_BYTES, wandb.BLOCK_BYTES + 3, 50_000])
def test_a_growing_file_gives_the_rows_so_far(tmp_path, size):
    path = trackers.write_wandb(tmp_path / "run", LONG_RUN)
    path.write_bytes(path.read_bytes()[:size])
    (record,) = read_records(path)
    assert steps_of(record) == list(range(10, record.run.step + 1, 10))
    assert (record.run.ended, record.run.notices) == (False, ())


def test_damage_costs_the_rest_of_one_block(tmp_path):
    path = trackers.write_wandb(tmp_path / "run", LONG_RUN)
    content = bytearray(path.read_bytes())
    content[wandb.BLOCK_BYTES - 2000] ^= 1
    path.write_bytes(content)
    (record,) = read_records(path)
    assert 580 < len(steps_of(record)) < 600
    assert (record.run.step, record.run.ended, record.is_damaged) == (6000, True, True)
    assert "damaged" in record.run.notices[0]


def test_a_failed_exit_is_unfinished_and_the_summary_gives_results(tmp_path):
    values = {"test/acc": 0.5, "best_acc": 0.75, "train/loss": 9, "plot": {"_type": "x", "size": 1}}
    summary = protobuf(3, trackers.wandb_items(values))
    run = LoggedRun("run", losses([10, 20]), has_finished=False)
    (record,) = read_records(trackers.write_wandb(tmp_path / "run", run, [summary, protobuf(18, protobuf(1, 1))]))
    assert (record.run.ended, record.run.final_results) == (False, {"test_accuracy": 0.5})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"something else", "not a W&B run"),
        (b":W&B\xe1\xbe\x07", r"unknown format \(version 7\)"),
        (b":W&B\xe1\xbe\0" + b"\1" * 40_000, "too damaged"),
        (trackers.wandb_file([protobuf(2, protobuf(1, protobuf(2, "loss") + protobuf(5, 2)))]), "no JSON values"),
    ],
    ids=["other", "version", "damaged", "typed"],
)
def test_a_bad_file_gets_one_line_and_costs_no_other_run(tmp_path, content, message):
    trackers.write_wandb(tmp_path / "good", FIRST)
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / "run-1.wandb").write_bytes(content)
    with pytest.raises(UnreadableError, match=message):
        read_records(tmp_path / "bad" / "run-1.wandb")
    summary = generator.summarize(tmp_path)
    assert (len(summary["runs"]), len(summary["skipped"])) == (1, 1)


# MLflow's files


def test_deleted_runs_and_experiments_are_left_out(tmp_path):
    meta = trackers.write_mlflow_files(tmp_path / "1" / "a", FIRST)
    meta.write_text(meta.read_text().replace("active", "deleted"))
    trackers.write_mlflow_files(tmp_path / "2" / "b", FIRST)
    (tmp_path / "2" / "meta.yaml").write_text("name: old\nlifecycle_stage: deleted\n")
    trashed = trackers.write_mlflow_files(tmp_path / ".trash" / "3" / "c", FIRST)
    trackers.write_mlflow_files(tmp_path / "4" / "d", SECOND)
    assert [run["name"] for run in generator.summarize(tmp_path)["runs"]] == ["second"]
    assert read_records(trashed) == []


@pytest.mark.parametrize(
    ("scores", "is_kept"), [({"trials": 2}, False), ({"best_accuracy": 0.5}, False), ({"test_accuracy": 0.5}, True)]
)
def test_a_parent_run_is_kept_only_for_a_score_of_its_own(tmp_path, scores, is_kept):
    parent = LoggedRun("parent", [(0, scores)])
    meta = trackers.write_mlflow_files(tmp_path / "1" / "parent", parent)
    tags = trackers.write_mlflow_files(tmp_path / "1" / "child", FIRST).with_name("tags")
    tags.mkdir()
    (tags / "mlflow.parentRunId").write_text(parent.id)
    database = trackers.write_mlflow_database(tmp_path / "mlflow.db", [parent, FIRST])
    execute(database, f"INSERT INTO tags VALUES ('mlflow.parentRunId', '{parent.id}', '{FIRST.id}')")
    assert names_in(meta) == ["parent"] * is_kept
    assert names_in(database) == ["parent"] * is_kept + ["first"]


@pytest.mark.parametrize(
    ("lines", "steps", "is_damaged"),
    [
        (b"1 0.5 10\r\n2 0.25 20\r\n", [10, 20], False),
        (b"1 0.5 10 digits abc\n2 0.25 20 digits abc\n", [10, 20], False),
        (b"1 0.5\n2 0.25\n3 0.125\n", [1, 2, 3], False),
        (b"1 0.5 10\n2 0.25 20\n3 0.125 3", [10, 20], False),
        (b"1 0.5 10\n\0\0\0\n2 0.25 20\n", [10, 20], True),
    ],
    ids=["windows", "data set", "no steps", "being written", "damaged"],
)
def test_metric_lines(tmp_path, lines, steps, is_damaged):
    meta = trackers.write_mlflow_files(tmp_path / "1" / "a", FIRST)
    (meta.parent / "metrics" / "train" / "loss").write_bytes(lines)
    (record,) = read_records(meta)
    assert (steps_of(record), record.is_damaged) == (steps, is_damaged)


def test_a_run_is_read_from_within_its_folder(tmp_path, monkeypatch):
    meta = trackers.write_mlflow_files(tmp_path / "1" / "a", FIRST)
    monkeypatch.chdir(meta.parent)
    assert steps_of(read_records(meta.relative_to(meta.parent))[0]) == [10, 20]


# Databases


def test_a_database_that_mlflow_wrote():
    runs = {record.name: record.run for record in read_records(STORES / "mlflow-2.db")}
    assert sorted((run.step, run.ended) for run in runs.values()) == [(104, False)] * 2 + [(160, True)] * 2


@pytest.mark.parametrize(
    "script",
    ["UPDATE runs SET lifecycle_stage = 'deleted'", "UPDATE experiments SET lifecycle_stage = 'deleted'"],
)
def test_deleted_rows_are_left_out(tmp_path, script):
    path = trackers.write_mlflow_database(tmp_path / "mlflow.db", [FIRST])
    execute(path, script)
    assert read_records(path) == []


@in_each_database
def test_a_live_database_gives_its_committed_rows_and_is_not_changed(tmp_path, tracker):
    path = DATABASES[tracker](tmp_path / "a #1?%" / "store.db", [FIRST, SECOND])
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("DELETE FROM metrics WHERE step = 15")
        writer.executescript("BEGIN; DELETE FROM metrics")
        before = snapshot(tmp_path)
        assert [steps_of(record) for record in read_records(path)] == [[10, 20], [5, 10]]
        assert snapshot(tmp_path) == before
        writer.execute("COMMIT")


def test_a_new_database_has_its_schema_only_in_the_log(tmp_path):
    written = trackers.write_trackio(tmp_path / "written.db", [FIRST])
    with closing(sqlite3.connect(written)) as source, closing(sqlite3.connect(tmp_path / "live.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL;" + "".join(source.iterdump()))
        assert names_in(tmp_path / "live.db") == ["first"]


def test_a_killed_writers_transaction_is_undone_in_a_copy(tmp_path):
    path = trackers.write_mlflow_database(tmp_path / "live" / "mlflow.db", [LONG_RUN])
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE metrics SET step = step + 1")
        killed = shutil.copytree(path.parent, tmp_path / "killed")
    before = snapshot(killed)
    assert steps_of(read_records(killed / "mlflow.db")[0]) == list(range(10, 6001, 10))
    assert snapshot(killed) == before


def test_a_locked_database_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "LOCK_WAIT_SECONDS", 0)
    path = trackers.write_mlflow_database(tmp_path / "mlflow.db", [FIRST])
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(UnreadableError, match="locked"):
            read_records(path)


@in_each_database
def test_an_unknown_schema_says_so(tmp_path, tracker):
    path = DATABASES[tracker](tmp_path / "store.db", [FIRST])
    execute(path, "ALTER TABLE metrics RENAME COLUMN step TO position")
    with pytest.raises(UnreadableError, match=r"unknown schema \(no such column: step\)"):
        read_records(path)


@in_each_database
def test_a_cut_database_says_so(tmp_path, tracker):
    path = DATABASES[tracker](tmp_path / "store.db", [LONG_RUN])
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(UnreadableError, match="damaged or cut off"):
        read_records(path)


@in_each_database
def test_a_bad_run_costs_no_other_in_its_database(tmp_path, tracker):
    path = DATABASES[tracker](tmp_path / "store.db", [FIRST, SECOND])
    execute(path, "UPDATE metrics SET step = 'soon' WHERE step = 20")
    (record,) = read_records(path)
    assert record.name == "second"
    assert "1 of the runs in the same database could not be read" in record.run.notices[0]


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("tables", [1, 200])
def test_another_programs_database_is_passed_over_in_silence(tmp_path, cli, journal, tables):
    trackers.write_wandb(tmp_path / "run", FIRST)
    schema = "".join(f"CREATE TABLE customers_{number} (name TEXT, address TEXT);" for number in range(tables))
    execute(tmp_path / "shop.db", f"PRAGMA journal_mode = {journal}; BEGIN; {schema} COMMIT;")
    before = snapshot(tmp_path)
    done = cli("check", tmp_path)
    assert (done.status, done.err, "shop" in done.out, "first" in done.out) == (0, "", False, True)
    assert snapshot(tmp_path) == before


# Any bytes give records or a clear error.


def mutated(content, chance):
    changed = bytearray(content)
    for _ in range(chance.randint(1, 4)):
        place = chance.randrange(len(changed) + 1)
        junk = chance.choice([chance.randbytes(1), b"", b"\0", b"-", b"9" * 20, b"e400", b"nan", b"\n", b"{"])
        changed[place : place + chance.choice([len(junk), len(junk), 0, 5])] = junk
    return bytes(changed)


def can_be_read(path):
    with suppress(UnreadableError):
        for record in read_records(path):
            history = record.run.history
            for series in (*history.training.values(), *history.evaluation.values(), *history.machine.values()):
                assert (series.steps[1:] > series.steps[:-1]).all()
        return True
    return False


@pytest.mark.parametrize("name", ["run-trainer.wandb", "run-lightning.wandb", "run-version-0.16.wandb"])
def test_fuzzed_wandb_records_with_valid_checksums(tmp_path, name):
    chance = random.Random(name)
    with (STORES / name).open("rb") as file:
        file.seek(7)
        (messages,) = wandb._message_batches(file)
    outcomes = set()
    for _ in range(60):
        changed = [mutated(message, chance) if chance.random() < 0.03 else message for message in messages]
        content = trackers.wandb_file(changed)
        (tmp_path / name).write_bytes(mutated(content, chance) if chance.random() < 0.2 else content)
        outcomes.add(can_be_read(tmp_path / name))
    assert True in outcomes


def test_fuzzed_mlflow_files(tmp_path):
    chance = random.Random(0)
    run = trackers.trainer_run(states.make_state(0, 40), "run", for_mlflow=True)
    meta = trackers.write_mlflow_files(tmp_path, run)
    originals = snapshot(tmp_path)
    outcomes = set()
    for _ in range(40):
        for name, content in sorted(originals.items()):
            (tmp_path / name).write_bytes(mutated(content, chance) if chance.random() < 0.3 else content)
        outcomes.add(can_be_read(meta))
    assert outcomes == {True, False}


@in_each_database
def test_fuzzed_databases(tmp_path, tracker):
    chance = random.Random(tracker)
    path = DATABASES[tracker](tmp_path / "store.db", [LoggedRun("run", LONG_RUN.calls[:200], {"lr": 0.1}), FIRST])
    original = path.read_bytes()
    used_places = [place for place, byte in enumerate(original) if byte]
    outcomes = set()
    for _ in range(100):
        changed = bytearray(original)
        for place in chance.sample(used_places, 12):
            changed[place] = chance.randrange(256)
        path.write_bytes(changed)
        outcomes.add(can_be_read(path))
    assert outcomes == {True, False}


@pytest.mark.parametrize("tracker", ["wandb", "mlflow"])
def test_any_mix_of_names_steps_and_values_can_be_reported(tmp_path, tracker):
    chance = random.Random(tracker)
    names = ["loss", "val/loss", "test/acc", "epoch", "step", "total_flos", "train/global_step", "train/epoch", "lr"]
    numbers = [0, 0, 1, 1, 2, 3, 0.5, -1, 1e300, float("nan"), float("inf")]
    write = trackers.write_wandb if tracker == "wandb" else trackers.write_mlflow_files
    for number in range(60):
        logged = chance.sample(names, chance.randint(1, 4))
        calls = [
            (chance.choice([0, call, call, 3, -1]), {name: chance.choice(numbers) for name in logged[call % 2 :]})
            for call in range(chance.randint(1, 8))
        ]
        run = LoggedRun(f"run-{number}", calls, {"epochs": len(calls)}, chance.random() < 0.7)
        assert can_be_read(write(tmp_path / f"run-{number}", run))
    summary = generator.summarize(tmp_path)
    assert summary["runs"]
    assert summary["skipped"] == []
