"""No inference goes into a model card."""

from dataclasses import replace

import pytest

from generator.card.model_folder import inspect_folder
from generator.card.weights import StatedStep, find_shipped
from generator.model.errors import ReportError
from generator.model.history import BY_TRACKER_STEP
from generator.site.card_section import section_for_weights, section_to_copy
from tests.results.files import benchmark, trained
from tests.runs import falling, standings_of, state, write


@pytest.fixture
def report(tmp_path):
    return standings_of({}, [trained(tmp_path / "run")], detail="log").reports[0]


def test_an_inferred_end_is_not_stated_and_names_no_weights(report, model):
    assert "Finished" in section_for_weights(report, 200, None)
    inferred = replace(report, progress=report.progress._replace(status_evidence="inferred"))
    for section in (section_for_weights(inferred, 200, None), section_to_copy(inferred, None)):
        assert ("Finished" in section, "The log ends at step 400." in section) == (False, True)
    with pytest.raises(ReportError, match="doesn't show that training ended"):
        find_shipped(inferred, inspect_folder(model), StatedStep(None, None), None)


def test_the_section_to_copy_recommends_only_a_checkpoint_that_was_seen(report):
    assert "Use checkpoint-200" in section_to_copy(report, None)
    checkpoint = report.scoring.checkpoint._replace(evidence="inferred")
    section = section_to_copy(replace(report, scoring=report.scoring._replace(checkpoint=checkpoint)), None)
    assert ("checkpoint-200" in section, "The best eval loss was 0.5000, at step 200." in section) == (False, True)


def test_a_result_that_may_be_another_models_is_left_out(cli, tmp_path, model, no_image):
    benchmark(trained(tmp_path / "run"), "owner/some-model", 0.4321)
    assert "nothing shows that those are this run's" in cli("card", "run", "--into", "model").out
    assert not any("0.4321" in (model / name).read_text() for name in ("README.md", "training-report.html"))


@pytest.fixture
def by_tracker(report):
    """The same run, as if a tracker had counted its steps."""
    log = report.log._replace(run=replace(report.log.run, timeline=BY_TRACKER_STEP))
    return replace(report, kept_log=log, progress=report.progress._replace(timeline=BY_TRACKER_STEP))


@pytest.mark.parametrize("name", ["checkpoint-200", "copy-of-a-checkpoint"])
def test_a_checkpoints_step_is_not_taken_for_a_trackers(by_tracker, tmp_path, name):
    folder = inspect_folder(write(tmp_path / name, state(falling(20, start=3.0))))
    assert folder.sign_of_another_run(by_tracker.log.run, ()) is None  # rows of equal steps need not be the same rows
    with pytest.raises(ReportError, match="say which tracker step its weights are from"):
        find_shipped(by_tracker, folder, StatedStep(None, None), None)
    assert find_shipped(by_tracker, folder, StatedStep(100, None), None).step == 100
    assert "from **tracker step 100**" in section_for_weights(by_tracker, 100, None)
