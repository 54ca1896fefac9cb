import numpy as np
import pytest
from scipy import optimize, stats

from condens.distributions.regions import entry_level, highest_density, mode
from tests.scipy_distributions import FromScipy, TwoParts, rows_of


def region(distribution, level=0.9):
    return np.array(highest_density(distribution, level)[0])


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (0, 1e-9), (0, 1e9), (1e9, 1)])
def test_a_normal_region_is_the_central_interval_in_any_unit(shift, unit):
    normal = FromScipy(stats.norm, shift, unit)
    ends = (region(normal).ravel() - shift) / unit
    assert ends == pytest.approx(stats.norm.interval(0.9), abs=1e-3)
    assert (mode(normal) - shift) / unit == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("spec", [(stats.gamma, 2.5), (stats.lognorm, 1.0), (stats.t, 1.0)])
@pytest.mark.parametrize("level", [0.2, 0.9, 0.99])
def test_a_unimodal_region_is_the_shortest_interval(spec, level):
    frozen = spec[0](*spec[1:])
    shortest = optimize.minimize_scalar(
        lambda p: frozen.ppf(p + level) - frozen.ppf(p),
        bounds=(0, 1 - level),
        options={"xatol": 1e-9},
    )
    ((lower, upper),) = region(FromScipy(*spec), level)
    assert frozen.cdf(upper) - frozen.cdf(lower) == pytest.approx(level, abs=1e-4)
    assert upper - lower == pytest.approx(shortest.fun, rel=1e-3)


def test_falling_and_flat_densities():
    assert region(FromScipy(stats.expon, 0, 1)).ravel() == pytest.approx([0, np.log(10)], abs=1e-3)
    assert region(FromScipy(stats.uniform, 3, 7)).ravel() == pytest.approx([3.35, 9.65], abs=1e-3)
    assert mode(FromScipy(stats.gamma, [0.3, 1, 1.2, 50])) == pytest.approx(
        [0, 0, 0.2, 49], abs=1e-5
    )


def test_two_modes_give_two_intervals():
    bimodal = TwoParts(0.5, FromScipy(stats.norm, -5, 1), FromScipy(stats.norm, 5, 1))
    z = stats.norm.ppf(0.95)
    assert region(bimodal).ravel() == pytest.approx([-5 - z, -5 + z, 5 - z, 5 + z], abs=2e-3)


def test_a_narrow_peak_is_found():
    spike = TwoParts(0.98, FromScipy(stats.norm, 0, 1), FromScipy(stats.norm, 31.7, 1e-3))
    assert mode(spike) == pytest.approx(31.7, abs=1e-6)
    assert region(spike)[1].mean() == pytest.approx(31.7, abs=1e-4)


@pytest.mark.parametrize("mean", [0.05, 3.4, 60.5, 250_000.5])
def test_counts_enter_by_probability(mean):
    k = np.arange(300_000)
    probabilities = stats.poisson.pmf(k, mean)
    order = np.argsort(-probabilities)
    chosen = order[: np.searchsorted(probabilities[order].cumsum(), 0.9) + 1]
    assert region(FromScipy(stats.poisson, mean)).tolist() == [[chosen.min(), chosen.max()]]
    assert mode(FromScipy(stats.poisson, mean)) == np.floor(mean)


def test_a_point_mass_enters_first():
    normal = FromScipy(stats.norm, 10, 1)
    z = stats.norm.ppf(0.9)
    assert region(TwoParts(0.5, normal, 0.0)).ravel() == pytest.approx(
        [0, 0, 10 - z, 10 + z], abs=1e-3
    )
    assert region(TwoParts(0.05, normal, 0.0)).tolist() == [[0, 0]]
    assert len(region(TwoParts(0.5, normal, 10.5))) == 1
    assert mode(TwoParts(0.5, normal, 0.0)) == 0
    assert mode(TwoParts(0.999, normal, 0.0)) == pytest.approx(10)


def test_entry_level_of_a_normal():
    y = np.array([-3, -0.4, 0.1, 1.7, 50])
    expected = 2 * stats.norm.cdf(np.abs(y)) - 1
    assert entry_level(rows_of(5, stats.norm, 0, 1), y) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "distribution",
    [
        rows_of(200, stats.poisson, 4),
        rows_of(200, stats.uniform, 1, 7),
        TwoParts(0.7, rows_of(200, stats.gamma, 3), 0.0),
        TwoParts(0.7, rows_of(200, stats.gamma, 3), rows_of(200, stats.norm, 12, 0.5)),
    ],
)
def test_a_region_holds_the_rows_whose_entry_level_is_lower(distribution):
    y = distribution.rvs()
    intervals = region(distribution[0], 0.8)
    inside = ((intervals[:, :1] <= y) & (y <= intervals[:, 1:])).any(axis=0)
    assert (inside == (entry_level(distribution, y) < 0.8)).all()
