"""No inference goes into a model card."""

from dataclasses import replace

import pytest

from generator.card.model_folder import inspect_folder
from generator.card.weights import StatedStep, find_shipped
from generator.model.errors import ReportError
from generator.site.card_section import section_for_weights, section_to_copy
from tests.results.files import benchmark, trained
from tests.runs import standings_of


@pytest.fixture
def report(tmp_path):
    return standings_of({}, [trained(tmp_path / "run")], detail="log").reports[0]


def test_an_inferred_end_is_not_stated_and_names_no_weights(report, model):
    assert "Finished" in section_for_weights(report, 200, None)
    inferred = replace(report, progress=replace(report.progress, status_evidence="inferred"))
    for section in (section_for_weights(inferred, 200, None), section_to_copy(inferred, None)):
        assert ("Finished" in section, "The log ends at step 400." in section) == (False, True)
    with pytest.raises(ReportError, match="doesn't show that training ended"):
        find_shipped(inferred, inspect_folder(model), StatedStep(None, None), None)


def test_the_section_to_copy_recommends_only_a_checkpoint_that_was_seen(report):
    assert "Use checkpoint-200" in section_to_copy(report, None)
    checkpoint = replace(report.scoring.checkpoint, evidence="inferred")
    section = section_to_copy(replace(report, scoring=replace(report.scoring, checkpoint=checkpoint)), None)
    assert ("checkpoint-200" in section, "The best eval loss was 0.5000, at step 200." in section) == (False, True)


def test_a_result_that_may_be_another_models_is_left_out(cli, tmp_path, model, no_image):
    benchmark(trained(tmp_path / "run"), "owner/some-model", 0.4321)
    assert "nothing shows that those are this run's" in cli("card", "run", "--into", "model").out
    assert not any("0.4321" in (model / name).read_text() for name in ("README.md", "training-report.html"))
