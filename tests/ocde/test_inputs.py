"""Awkward tables, repeatability and refusals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from condens import cadet, ocde
from condens.errors import CondensWarning, InputError
from tests.ocde.problems import circle

NEW = {"x": [0.1, 0.5, 0.9]}


def quantiles(fit):
    return fit.predict(NEW, "quantile").to_numpy()


@pytest.mark.parametrize("name", ["normal", "zeros"])
def test_quantiles_scale_with_the_response(name, few):
    plain, *others = (
        quantiles(ocde("y ~ x", few.assign(y=few[name] * each))) / each for each in (1, 1e9, 1e-9)
    )
    np.testing.assert_allclose(others, [plain, plain], rtol=0.01, atol=0.01)


def test_a_far_origin_loses_no_digits(few):
    near, far = (ocde("y ~ x", few.assign(y=few["normal"] + each)) for each in (1e3, 1e9))
    np.testing.assert_allclose(quantiles(far) - 1e9, quantiles(near) - 1e3, atol=0.01)
    moved = ocde("y ~ I(x + 1e9)", few.assign(y=few["normal"] + 1e3))
    np.testing.assert_allclose(quantiles(moved), quantiles(near), atol=0.05)


def test_constant_predictors_give_the_marginal(few):
    constant = ocde("gamma ~ x + g + noise", few.assign(x=1.0, g="a", noise=np.nan))
    new = {"x": [1, 5, np.nan], "g": "a", "noise": 1.0}
    with pytest.warns(CondensWarning, match='"x" is far outside'):
        found = constant.predict(new, "quantile").to_numpy()
    np.testing.assert_array_equal(found, quantiles(ocde("gamma ~ 1", few)))
    np.testing.assert_allclose(found[0, 1:4], few["gamma"].quantile([0.25, 0.5, 0.75]), rtol=0.12)


@pytest.mark.parametrize("rows", [2, 3, 12])
@pytest.mark.parametrize(
    "options",
    [{}, {"instrument": "gaussian"}, {"method": "published", "debias": True, "smooth": True}],
)
def test_a_handful_of_rows_fit_and_are_summarised(rows, options, few):
    fit = ocde("normal ~ x + g", few[:rows], **options)
    assert (np.diff(fit.predict(type="quantile"), axis=1) > 0).all()
    assert "Log loss" in str(fit.summary())


@pytest.mark.parametrize(
    "y",
    [
        ["a", "b"],
        ["a"] * 30 + ["b"] * 29 + ["rare"],
        [0, 1],
        [0] * 59 + [1],
        [0] * 59 + [2.5],
        [0.3, 1.7, np.pi] * 20,
        [*np.linspace(-1, 1, 59), 1e12],
        10.0 ** np.linspace(-200, 5, 60),
    ],
)
def test_degenerate_responses_keep_a_finite_density(y):
    data = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), "y": y})
    fit = ocde("y ~ x", data)
    assert np.isfinite(fit.score(data, "log"))
    assert np.isfinite(fit._model.held_out_parts.log_density).all()


def test_a_response_that_follows_exactly_is_sharp_and_finite(few):
    fit = ocde("y ~ x", few.assign(y=2 * few["x"] - 1))
    np.testing.assert_allclose(quantiles(fit), np.tile([[-0.8], [0], [0.8]], 5), atol=1e-3)
    assert np.isfinite(fit.score(few.assign(y=0.0), "log"))


def test_the_fit_is_the_same_for_any_n_jobs_and_leaves_no_trace(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=(250, 8))
    data = pd.DataFrame(x).add_prefix("x").assign(y=3 * (x[:, 1:] > 0).sum(axis=1) + x[:, 0] / 10)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    one, two, other = (ocde("y ~ .", data, **each) for each in ({}, {"n_jobs": 2}, {"seed": 1}))
    assert "boosted trees" in repr(one)
    one, two, other = (each.predict(type="median") for each in (one, two, other))
    assert (one == two).all() and (one != other).all()
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


def test_progress_is_shown_on_request(few, capsys):
    ocde("normal ~ 1", few, progress=True)
    assert "OCDE" in capsys.readouterr().err


def test_the_summary_reports_the_modes_and_the_gain_of_the_odds():
    summary = ocde("y ~ x", circle(330, 0)).summary()
    line = next(each for each in str(summary).splitlines() if each.startswith("Modes"))
    assert 70 < float(line.split("%")[0].split()[-1]) < 95
    assert summary.tables["odds"]["gain"].item() > 0.25


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("count ~ x + offset(noise)", {}, "takes no offset"),
        ("normal ~ x", {"method": "publish"}, 'Did you mean "published"'),
        ("normal ~ x", {"debias": True}, 'Add method="published"'),
        ("normal ~ x", {"method": "published", "smooth": 3}, "True or False"),
        ("normal ~ x", {"method": "published", "support": (-9, None)}, "unbounded support"),
        (
            "normal ~ x",
            {"method": "published", "debias": True, "support": (-9, 9)},
            "more than one",
        ),
        ("kind ~ x", {"method": "published"}, "a factor response"),
        ("kind ~ x", {"support": (0, 1)}, "is a factor"),
        ("kind ~ x", {"instrument": "gaussian"}, "is a factor"),
        ("normal ~ x", {"response": "discrete"}, "evenly spaced"),
        ("normal ~ x", {"support": (0, None)}, r"outside it in \d+ of 150 rows"),
        ("normal ~ x", {"support": (1, 0)}, "a lower and a higher"),
        ("zeros ~ x", {"atoms": [0.5]}, "never equals"),
        ("zeros ~ x", {"atoms": "none"}, 'must be "auto"'),
        ("zeros ~ x", {"instrument": "gama"}, 'Did you mean "gamma"'),
        ("normal ~ x", {"instrument": "gamma"}, "needs normal > 0"),
        ("normal ~ x", {"instrument": "von_mises"}, "not of an angle"),
        ("normal ~ x", {"instrument": stats.uniform(0, 1)}, "density of 0"),
        ("normal ~ x", {"instrument": stats.norm(1e3, 1)}, "too near it"),
        ("normal ~ x", {"instrument": stats.poisson(2)}, "density of 0"),
        ("normal ~ x", {"instrument": stats.norm([0, 1])}, "one valid number"),
        ("normal ~ x", {"instrument": stats.norm(0, -1)}, "one valid number"),
        ("normal ~ x", {"instrument": stats.norm}, "frozen distribution"),
        ("count ~ x", {"instrument": "poisson", "response": "continuous"}, "is discrete"),
        ("normal ~ x", {"classifier": "catboost"}, "predict_proba"),
        ("cbind(share, I(1 - share)) ~ x", {}, "sum to 1"),
    ],
)
def test_refusals(formula, options, message, few):
    with pytest.raises(InputError, match=message):
        ocde(formula, few, **options)


@pytest.mark.parametrize(
    ("formula", "message"), [("gamma ~ x", "models normal"), ("normal ~ noise", "reads x")]
)
def test_a_tree_must_answer_the_same_question(formula, message, few):
    with pytest.raises(InputError, match=message):
        ocde(formula, few, instrument=cadet("normal ~ x", few))


@pytest.mark.parametrize("decimals", [2, 3, 6])
def test_rounded_shares_are_refused(decimals, few):
    shares = np.random.default_rng(0).dirichlet([2, 3, 4], len(few)).round(decimals)
    assert np.ptp(shares.sum(axis=1)) > 10.0**-decimals / 2
    data = few.assign(a=shares[:, 0], b=shares[:, 1], c=shares[:, 2])
    with pytest.raises(InputError, match="sum to 1, so c follows"):
        ocde("cbind(a, b, c) ~ x", data)


def test_responses_that_only_nearly_sum_to_1_are_fitted(few):
    data = few.assign(rest=1 - few["share"] + 0.002 * few["noise"])
    assert np.isfinite(ocde("cbind(share, rest) ~ 1", data).score(data, "log"))
