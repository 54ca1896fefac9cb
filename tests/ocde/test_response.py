"""How a response is read."""

import numpy as np
import pytest

from condens import ocde
from condens.distributions import Measure
from condens.models.ocde.response_detection import detect_response
from condens.observations import Observations

INF = np.inf


def spec_of(y, response="auto", atoms="auto", support=None):
    return detect_response(Observations.of(y), response, atoms, support)


@pytest.mark.parametrize(
    ("name", "measure", "resolution", "bounds"),
    [
        ("normal", Measure(), 0, (-INF, INF)),
        ("gamma", Measure(), 0, (0, INF)),
        ("share", Measure(), 0, (0, 1)),
        ("count", Measure(step=1), 1, (0, INF)),
        ("zeros", Measure(atoms=(0,)), 0, (0, INF)),
        ("capped", Measure(atoms=(1.5,)), 0, (-INF, 1.5)),
        ("heaped", Measure(atoms=(0.25,)), 0, (-INF, INF)),
        ("rounded", Measure(), 0.25, (-INF, INF)),
    ],
)
def test_each_kind_is_recognised(name, measure, resolution, bounds, train):
    found = spec_of(train[name])
    assert (found.measure, found.resolution) == (measure, resolution)
    assert (found.lower, found.upper) == bounds


@pytest.mark.parametrize("rows", [200, 1000, 20_000])
@pytest.mark.parametrize("decimals", [0, 1, 2])
def test_ties_from_rounding_are_not_point_masses(rows, decimals):
    for seed in range(10):
        y = np.random.default_rng(seed).standard_t(3, rows) * 3
        assert not spec_of(y.round(decimals), "continuous").measure.atoms


def test_heaping_on_round_numbers_is_not_a_set_of_point_masses():
    y = np.random.default_rng(0).normal(25, 6, 1000)
    assert not spec_of(np.r_[y[:600].round(), y[600:].round(1)]).measure.atoms


def test_zeros_stand_out_from_rounded_values(train):
    found = spec_of(train["zeros"].round(1))
    assert found.measure.atoms == (0,) and found.resolution == 0.1


def test_zeros_are_a_point_mass_beside_few_other_values():
    assert spec_of([0] * 50 + [1.7, 2.9, 11.3]).measure.atoms == (0,)


def test_a_light_tail_below_1_is_not_taken_for_a_bound():
    draws = (np.random.default_rng(seed).exponential(0.15, 200) for seed in range(50))
    assert all(spec_of(y).upper == INF for y in draws)


def test_a_rare_event_stays_0_or_1():
    assert spec_of([0] * 99 + [1]).upper == 1


def test_whole_numbers_that_span_200_steps_are_continuous():
    assert spec_of(np.arange(200)).measure.discrete and not spec_of(np.arange(201)).measure.discrete


def test_options_override_what_is_detected(few):
    def response_of(name, **options):
        return " ".join(repr(ocde(f"{name} ~ 1", few, **options)).split())

    assert "continuous, at least 0, with a point mass at 0" in response_of("zeros")
    assert "point mass" not in response_of("zeros", atoms=None)
    assert "continuous, rounded to 1" in response_of("count", response="continuous")
    assert "discrete, in steps of 0.25" in response_of("rounded", response="discrete")
    assert "point masses at 0, 0.25" in response_of("rounded", atoms=[0.25, 0])
    assert "from -1 to 500" in response_of("gamma", support=(-1, 500))


def test_a_response_that_stops_at_0_gets_no_negative_quantile_unless_its_support_is_opened(few):
    assert (ocde("gamma ~ x", few).predict(type="quantile", at=[0, 1e-12]) >= 0).all(axis=None)
    opened = ocde("gamma ~ x", few, support=(None, None))
    assert np.isfinite(opened.predict(type="log_density", at=[-1])).all(axis=None)


def test_a_response_that_is_positive_by_chance_keeps_some_mass_below_0():
    rng = np.random.default_rng(0)
    rows = {"x": rng.random(40), "y": rng.normal(2.3, 1, 40)}
    assert rows["y"].min() > 0
    assert 0.002 < ocde("y ~ x", rows).predict(type="cdf", at=[0])[0].mean() < 0.05
    assert not ocde("y ~ x", rows, support=(0, None)).predict(type="cdf", at=[0]).any(axis=None)


def test_zeros_read_as_continuous_have_a_finite_density(few):
    assert np.isfinite(ocde("zeros ~ x", few, atoms=None).score(few, "log"))


def test_a_commoner_reading_of_a_coarse_instrument_is_no_point_mass():
    readings = np.r_[np.arange(60), np.arange(0, 60, 4), [30] * 5]
    y = (1.34 * readings).round(1)
    assert ocde("y ~ 1", {"y": y}).predict(type="distribution").measure.atoms == ()


def test_ounces_written_as_pounds_are_no_point_masses():
    rng = np.random.default_rng(0)
    pounds = rng.normal(7.3, 1.2, 1000)
    y = np.where(rng.random(1000) < 0.8, (16 * pounds).round() / 16, pounds).round(2)
    assert ocde("y ~ 1", {"y": y}).predict(type="distribution").measure.atoms == ()


def test_a_smooth_term_ignores_heaps_but_not_a_floor(few):
    y = np.where(few.index % 2, np.resize([2.1, 3.7, 9.3, 0, 0], 150), few["gamma"])
    for formula, atoms in (("y ~ x", (0, 2.1, 3.7, 9.3)), ("y ~ s(x)", (0,))):
        assert ocde(formula, few.assign(y=y)).predict(type="distribution").measure.atoms == atoms
