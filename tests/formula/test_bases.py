"""The state of formulaic's bases. It is private to formulaic, and yet saved files hold it."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline, CubicSpline

from condens.formula import model_frame
from condens.formula.bases import basis

X = pd.Series([0.1, 0.9, 1.7, 2.2, 3.9])


def learned(term, d):
    frame = model_frame(f"y ~ {term}", d)
    return frame.design.bindings.state[term], frame.matrix()


def test_poly_learns_the_coefficients_of_its_recurrence(d):
    state, _ = learned("poly(x, 2)", d)
    first = d.x - d.x.mean()
    alpha = {0: d.x.mean(), 1: (d.x * first**2).sum() / (first**2).sum()}
    second = (d.x - alpha[1]) * first - (first**2).mean()
    norms2 = {0: len(d), 1: (first**2).sum(), 2: (second**2).sum()}
    assert state == {"alpha": pytest.approx(alpha), "norms2": pytest.approx(norms2)}


def test_poly_reads_them():
    state = {"alpha": {0: 1.0, 1: 2.0}, "norms2": {0: 2.0, 1: 4.0, 2: 9.0}}
    expected = np.column_stack([(X - 1) / 2, ((X - 2) * (X - 1) - 4 / 2) / 3])
    np.testing.assert_allclose(basis("poly", state, X, 2), expected)


def test_a_raw_poly_learns_nothing(d):
    state, matrix = learned("poly(x, 2, raw = TRUE)", d)
    assert state == {}
    np.testing.assert_allclose(matrix, np.column_stack([d.x, d.x**2]))


def test_bs_learns_its_bounds_and_padded_knots(d):
    state, _ = learned("bs(x, 5)", d)
    knots = [d.x.min()] * 4 + d.x.quantile([1 / 3, 2 / 3]).tolist() + [d.x.max()] * 4
    assert state == {
        "lower_bound": d.x.min(),
        "upper_bound": d.x.max(),
        "knots": pytest.approx(knots),
    }


def test_bs_reads_them():
    knots = [0.0] * 4 + [1.0] + [4.0] * 4
    state = {"lower_bound": 0.0, "upper_bound": 4.0, "knots": knots}
    expected = BSpline.design_matrix(X, knots, 3).toarray()[:, 1:]
    np.testing.assert_allclose(basis("bs", state, X, 4), expected, atol=1e-14)


@pytest.mark.parametrize(("name", "n_knots"), [("cr", 4), ("cc", 5)])
def test_cubic_splines_learn_their_bounds_knots_and_constraints(d, name, n_knots):
    state, _ = learned(f"{name}(x, 4)", d)
    knots = d.x.quantile(np.linspace(0, 1, n_knots)).tolist()
    assert state == {
        "lower_bound": d.x.min(),
        "upper_bound": d.x.max(),
        "knots": pytest.approx(knots),
        "cyclic": name == "cc",
        "constraints": None,
    }


def test_ns_learns_its_bounds_and_inner_knots(d):
    state, _ = learned("ns(x, 3)", d)
    knots = pytest.approx(d.x.quantile([1 / 3, 2 / 3]).tolist())
    assert state == {"lower_bound": d.x.min(), "upper_bound": d.x.max(), "knots": knots}


@pytest.mark.parametrize("term", ["ns(v, 3)", "bs(v, 5)"])
@pytest.mark.parametrize("sign", [1, -1])
def test_values_heaped_on_a_bound_still_give_a_full_basis(d, term, sign):
    _, matrix = learned(term, d.assign(v=sign * (d.x - d.x.quantile(0.8)).clip(lower=0)))
    assert np.linalg.matrix_rank(matrix - matrix.mean(axis=0)) == matrix.shape[1]


KNOTS = [0.0, 1.0, 2.5, 4.0]
CONSTRAINTS = np.array([[0.1, 0.2, 0.3, 0.4]])


@pytest.mark.parametrize(
    ("transform", "constraints", "values_at_knots"),
    [
        ("cr", None, np.eye(4)),
        ("cc", None, np.eye(3)[[0, 1, 2, 0]]),
        ("cr", CONSTRAINTS, np.linalg.qr(CONSTRAINTS.T, mode="complete").Q[:, 1:]),
    ],
)
def test_cubic_splines_read_them(transform, constraints, values_at_knots):
    cyclic = transform == "cc"
    state = {
        "lower_bound": 0.0,
        "upper_bound": 4.0,
        "knots": KNOTS,
        "cyclic": cyclic,
        "constraints": constraints,
    }
    expected = CubicSpline(KNOTS, values_at_knots, bc_type="periodic" if cyclic else "natural")
    found = basis(transform, state, X, values_at_knots.shape[1])
    np.testing.assert_allclose(found, expected(X), atol=1e-14)
