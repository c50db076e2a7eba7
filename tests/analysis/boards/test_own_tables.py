"""A board names the leader of the project's own table, where that is not its own."""

import pytest


@pytest.fixture
def lead_beside(curve, put, standings):
    def lead(table):
        curve("cnn.csv", 0.8)
        curve("vit.csv", 0.7)
        put("comparison.csv", table)
        (board,) = standings().boards
        return board.lead

    return lead


def test_a_better_model_with_no_log_is_named_in_the_lead(lead_beside):
    lead = lead_beside("model,accuracy\ncnn,0.851\nvit,0.752\nensemble,0.903\n")
    assert lead.startswith("cnn leads")
    assert lead.endswith("The project's own scores put ensemble first: accuracy 0.903, against 0.851 for cnn.")


@pytest.mark.parametrize(
    "table",
    [
        "model,accuracy\ncnn,0.851\nvit,0.752\nsvm,0.503\n",
        "model,accuracy\ncnn,0.851\nvit,0.752\nsvm,0.851\n",
        "model,accuracy\ncnn,0.851\nsvm,0.903\nforest,0.913\n",
        "model,recall\ncnn,0.851\nvit,0.752\nsvm,0.903\n",
        "model,dataset,accuracy\ncnn,pets,0.851\nvit,pets,0.752\nsvm,cars,0.903\nforest,cars,0.913\n",
    ],
    ids=["same leader", "tied", "another comparison", "another metric", "other data"],
)
def test_a_table_that_does_not_contradict_the_board_stays_out_of_the_lead(lead_beside, table):
    assert "own scores" not in lead_beside(table)
