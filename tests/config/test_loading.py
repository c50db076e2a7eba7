import pytest

from generator import ReportError
from generator.pipeline import configure


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
        return configure(tmp_path / "c.yaml")

    return load


def errors(load, text):
    with pytest.raises(ReportError) as caught:
        load(text)
    return [line.partition("c.yaml:")[2] for line in str(caught.value).splitlines()]


def test_all_errors_come_in_one_pass_with_line_key_and_remedy(load):
    text = """\
titel: x
runs:
  - path: a
    nmae: y
    ignore_findings: [platau]
  - name: z
metrics:
  m: {direction: sideways}
titel: again
"""
    assert errors(load, text) == [
        "4: runs[0].nmae: unknown key; did you mean `name`?",
        "5: runs[0].ignore_findings[0]: there is no rule `platau`; did you mean `plateau`?",
        "6: runs[1].path: is missing; add it, with the path of a run or of a folder of runs",
        "8: metrics.m.direction: must be `min` (lower is better) or `max` (higher is better)",
        "9: titel: is already set on line 1; keep one of the two",
        "9: titel: unknown key; did you mean `title`?",
    ]


@pytest.mark.parametrize("name", ["001", "no", "1e-4", "1.10", "2024-01-05", "12:30", "true"])
def test_a_name_stays_as_typed(load, name):
    assert load(f"runs:\n- path: a\n  name: {name}\n").runs[0].name == name


def test_settings_are_what_people_mean(load):
    config = load(
        "runs:\n- path: a\n  hyperparameters: {lr: 1e-4, r: 16, tag: 001, save: no, on: true, q: '8', x: [a, b]}"
    )
    expected = {"lr": 0.0001, "r": 16, "tag": "001", "save": "no", "on": True, "q": "8", "x": "a, b"}
    assert config.runs[0].hyperparameters == expected


def test_one_value_stands_for_a_list_and_backslashes_for_slashes(load):
    config = load("runs: outputs\\run1\nexclude: x\nignore_findings: plateau\ndescription:\n")
    assert config.runs[0].path == "outputs/run1"
    assert config.exclude == ["x"]
    assert config.ignore_findings == ["plateau"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_reads_the_same(load, encoding):
    assert load("title: Größe\r\nruns: [a]\r\n", encoding).title == "Größe"


def test_anchors_and_merges_are_no_repeated_keys(load):
    config = load("runs:\n- &base {path: a, board: false}\n- {<<: *base, path: b}\n")
    assert [(run.path, run.board) for run in config.runs] == [("a", False), ("b", False)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('runs: ["C:\\Users\\x"]', "Windows paths"),
        ('runs: ["runs\\new"]', "control character"),
        ("runs:\n\t- a", "not tabs"),
        ("runs:\n- */x", "in quotes"),
        ("```yaml\nruns: [a]\n```", "code fence"),
        ("title:\xa0x\nruns: [a]", "no-break spaces"),
        ("- a\n- b", "under `runs:`"),
        ("", "runs: is missing"),
        ("runs: []", "is empty"),
        ("runs: [{path: a, id: ../up}]", "try `up`"),
        ("runs: [{path: a, id: A}, {path: b, id: a}]", "id of runs[0] too"),
        ("runs: [{path: a, board: asr}]\nboards: {asrr: {title: x}}", "did you mean `asr`"),
        ("runs: [{path: a, dataset: x}]", "keys such as type, name"),
        ("runs: [a]\nsite_url: you.github.io", "such as https://"),
        ("runs: [a]\nsite_url: https://me:secret@host/", "plain URL"),
        ("runs: [a]\ntemplates: nowhere", "no folder `nowhere`"),
        ("runs: [a]\ntitle: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
)
def test_a_mistake_is_named(load, text, cause):
    assert cause in " ".join(errors(load, text))


def test_a_missing_config_says_how_to_do_without(tmp_path):
    with pytest.raises(ReportError, match="trainer-report init"):
        configure(tmp_path / "none.yaml")
