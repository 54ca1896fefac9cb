"""With groups=, every figure describes a new group."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from condens import cadet, compare, load
from condens.errors import CondensWarning, InputError
from tests.rows.tables import MODELS, coverage, reported, visits

FORMULA = "y ~ a + b + c"
TRAIN, NEW = visits(100, 6, seed=0), visits(1000, 1, seed=1)
pytestmark = pytest.mark.filterwarnings("ignore:.*outside")


@pytest.fixture(scope="module", params=MODELS)
def fit(request):
    return MODELS[request.param]("y ~ .", TRAIN, groups="id")


def test_new_subjects_are_covered_and_scored_as_the_summary_says(fit):
    assert coverage(fit, NEW) > 0.85
    # The loss of 100 subjects has a standard error of about 0.07.
    assert reported(fit) == pytest.approx(fit.score(NEW), abs=0.2)
    assert "Groups: 100, by id" in str(fit)
    assert not any("groups=" in note for note in fit.summary().notes)


def test_groups_survive_saving_and_new_data(fit, tmp_path):
    fit.save(tmp_path / "fit")
    again, other = load(tmp_path / "fit"), visits(30, 3, seed=2)
    assert again.score() == fit.score()
    assert "Groups: 30, by id" in str(again.update(data=other))


def test_a_vector_of_groups_is_the_column_but_cannot_follow_to_other_rows():
    by_vector = cadet(FORMULA, TRAIN, groups=TRAIN.id.to_numpy())
    assert by_vector.score() == cadet(FORMULA, TRAIN, groups="id").score()
    with pytest.raises(InputError, match="Pass groups= for the new data"):
        by_vector.update(data=NEW)


def test_a_leaf_s_error_is_the_clustered_sandwich():
    rows = TRAIN.sample(400, random_state=0)
    leaf = cadet("y ~ 1", rows, groups="id").leaves().iloc[0]
    clusters = {"groups": pd.factorize(rows.id)[0]}
    ols = sm.OLS(rows.y.to_numpy(), np.ones(400)).fit(cov_type="cluster", cov_kwds=clusters)
    assert leaf.mean_se == pytest.approx(ols.bse[0], rel=0.02)


def test_a_comparison_holds_out_groups_and_clusters_its_errors():
    large, root = cadet(FORMULA, TRAIN, min_leaf=5, prune=None), cadet("y ~ 1", TRAIN)
    by_row, by_group = (
        compare(large=large, root=root, groups=groups).tables["comparison"].set_index("model")
        for groups in (None, "id")
    )
    assert by_row.index[0] == "large" and by_group.index[-1] == "large"


def test_conformal_intervals_count_groups_and_not_rows():
    fit = cadet(FORMULA, TRAIN, groups="id")
    with pytest.warns(CondensWarning, match="at least 9 groups, and it had 5"):
        band = fit.conformalize(visits(5, 50, seed=3)).predict(NEW[:1], "interval")
    assert np.isinf(band).all(axis=None)
    covered = [coverage(fit.conformalize(visits(30, 4, seed)), NEW) for seed in range(4, 24)]
    assert 0.89 < np.mean(covered) < 0.96
    with pytest.raises(InputError, match="This fit has groups"):
        fit.conformalize(NEW.drop(columns="id"))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("ID", 'Did you mean "id"'),
        (np.zeros(600), "same in every row"),
        (TRAIN.id.mask(TRAIN.index == 7), "missing labels in 1 of 600"),
        (TRAIN.id[:9].tolist(), "9 values for 600 rows"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(InputError, match=message):
        cadet(FORMULA, TRAIN, groups=groups)
