"""What holds for a tree, a forest and an odds estimator alike."""

import numpy as np
import pandas as pd
import pytest

import condens
from condens.errors import InputError
from condens.prediction.predict import TYPES
from tests.simulated import table

TRAIN, TEST = table(400), table(400, seed=2)
FEW = TEST.iloc[:4]
FAMILIES = {"gamma": "gamma", "count": "poisson", "rain": "zero_gamma"}
MODELS = {
    "tree": lambda formula, family: condens.cadet(formula, TRAIN, family),
    "forest": lambda formula, family: condens.cadet_forest(
        formula, TRAIN, family, n_trees=30, combine="mixture"
    ),
    "ocde": lambda formula, family: condens.ocde(formula, TRAIN),
}


@pytest.fixture(scope="module", params=[(m, y) for m in MODELS for y in FAMILIES], ids="-".join)
def case(request):
    model, response = request.param
    return MODELS[model](f"{response} ~ x + z", FAMILIES[response]), response


def test_mass_is_one(case):
    fit, response = case
    if response == "count":
        mass = fit.predict(FEW, at=np.arange(-30, 200)).sum(axis=1)
    else:
        side = np.geomspace(1e-9, 1e4, 10_000)
        points = np.concatenate([-side[::-1], side])
        density = fit.predict(FEW, "distribution").pdf(np.tile(points[:, None], len(FEW)))
        mass = np.trapezoid(density, points, axis=0)
        mass += fit.predict(FEW, at=0)[0.0] if response == "rain" else 0
    assert np.asarray(mass) == pytest.approx(1, abs=1e-3)


def test_quantiles_never_cross_and_invert_the_cdf(case):
    fit, response = case
    levels = np.linspace(0.001, 0.999, 41)
    quantiles = fit.predict(FEW, "quantile", at=levels).to_numpy().T
    assert (np.diff(quantiles, axis=0) >= 0).all()
    distribution = fit.predict(FEW, "distribution")
    excess = distribution.cdf(quantiles) - levels[:, None]
    assert (excess >= -1e-9).all()
    assert (excess <= distribution.mass(quantiles) + 1e-7).all()
    assert (distribution.mass(quantiles) > 0).any() == (response != "gamma")


def test_a_region_has_its_mass_and_holds_the_mode(case):
    fit, _ = case
    distribution, modes = fit.predict(FEW, "distribution"), fit.predict(FEW, "mode")
    for row, region in enumerate(fit.predict(FEW, "hdr", level=0.8)):
        lower, upper = np.array(region).T
        one = distribution[row]
        mass = (one.cdf(upper) - one.cdf(lower) + one.mass(lower)).sum()
        assert 0.8 - 1e-9 <= mass <= 0.801 + one.mass(upper).max()
        assert ((lower <= modes.iloc[row]) & (modes.iloc[row] <= upper)).any()


def test_draws_agree_with_the_mean_and_crps(case):
    fit, response = case
    draws = np.sort(fit.simulate(FEW, 80_000).to_numpy())
    assert draws.mean(axis=1) == pytest.approx(fit.predict(FEW, "mean").to_numpy(), rel=0.07)
    half_spread = draws @ np.linspace(-1, 1, 80_000) / 80_000
    sampled = np.abs(draws - FEW[[response]].to_numpy()).mean(axis=1) - half_spread
    assert fit.score(FEW, "crps", per_row=True).to_numpy() == pytest.approx(
        sampled, rel=0.06, abs=0.005
    )


@pytest.mark.parametrize("rows", [0, 1, 4])
def test_results_follow_the_rows_and_leave_them_alone(case, rows):
    fit, _ = case
    new = FEW.iloc[:rows].copy()
    types = set(TYPES) - {"parameters", "node", "distribution"}
    results = [fit.predict(new, each) for each in types]
    results += [
        fit.score(new, rule, per_row=True) for rule in ("log", "cde", "pinball", "interval")
    ]
    for result in (*results, fit.residuals(new), fit.simulate(new)):
        assert result.index.equals(new.index)
        assert not result.isna().to_numpy().any()
    pd.testing.assert_frame_equal(new, FEW.iloc[:rows])


def test_the_summary_agrees_with_the_verbs(case):
    fit, _ = case
    summary = fit.summary()
    assert max(map(len, str(summary).splitlines())) <= 80
    scores = summary.tables["fit"].set_index("score")
    for label, rule in {"Log loss": "log", "CRPS": "crps"}.items():
        tolerance = 0.01 if rule == "crps" and "draws a row" in str(summary) else 2e-4
        training, held_out, null, gain, error = scores.loc[label]
        assert training == pytest.approx(fit.score(TRAIN, rule), rel=tolerance)
        assert held_out == pytest.approx(fit.score(rule=rule), rel=tolerance)
        assert gain == pytest.approx(null - held_out)
        assert gain > 2 * error


def test_a_fit_without_its_rows_works_on_new_ones(case, tmp_path):
    fit, _ = case
    fit.save(tmp_path / "fit", data=False)
    bare = condens.load(tmp_path / "fit")
    pd.testing.assert_frame_equal(bare.predict(FEW), fit.predict(FEW))
    assert (
        bare.calibration(TEST)
        .tables["calibration"]
        .equals(fit.calibration(TEST).tables["calibration"])
    )
    assert "not saved" in " ".join(bare.summary().notes)
    for verb in (bare.predict, bare.score, bare.residuals, bare.importance, bare.update):
        with pytest.raises(InputError, match="data=False"):
            verb()


def test_conformal_regions_cover_their_own_rows(case):
    fit, response = case
    rows = TEST.iloc[:99]
    conformal, y = fit.conformalize(rows), rows[response]
    interval = conformal.predict(rows, "interval")
    regions = conformal.predict(rows, "hdr")
    in_region = sum(any(a <= v <= b for a, b in each) for v, each in zip(y, regions, strict=True))
    # The 90th lies on the edge of a region, which is placed to within rounding.
    for covered in (y.between(interval["lower"], interval["upper"]).sum(), in_region + 1):
        assert 90 <= covered <= (91 if response == "gamma" else 100)
    pd.testing.assert_frame_equal(conformal.predict(FEW, "quantile"), fit.predict(FEW, "quantile"))


@pytest.mark.parametrize("model", MODELS)
def test_importance_is_out_of_sample(model):
    found = MODELS[model]("gamma ~ z + x", "gamma").importance()
    assert found.index.tolist() == ["x", "z"]
    assert found.loc["x", "importance"] > 4 * found.loc["x", "se"]
    assert abs(found.loc["z", "importance"]) <= 3 * found.loc["z", "se"]
