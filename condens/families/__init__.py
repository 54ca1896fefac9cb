"""The parametric families, and what it takes to write another."""

from condens.families.base import Family
from condens.families.box_cox import BoxCox
from condens.families.categorical import Categorical
from condens.families.checks import check
from condens.families.circular import VonMises
from condens.families.counts import Bernoulli, Geometric, NegativeBinomial, Poisson
from condens.families.multivariate import (
    LogisticNormal,
    MultivariateGaussian,
    MultivariateLognormal,
)
from condens.families.positive import (
    Exponential,
    Gamma,
    InverseGaussian,
    Lognormal,
    Pareto,
    Rayleigh,
    Weibull,
)
from condens.families.product import Product
from condens.families.real import Gaussian, Uniform
from condens.families.registry import register
from condens.families.shares import Beta, Dirichlet
from condens.families.support import COUNTS, NON_NEGATIVE, POSITIVE, REAL, UNIT
from condens.families.zero_adjusted import ZeroBeta, ZeroGamma, ZeroLognormal

__all__ = [
    "COUNTS",
    "NON_NEGATIVE",
    "POSITIVE",
    "REAL",
    "UNIT",
    "Bernoulli",
    "Beta",
    "BoxCox",
    "Categorical",
    "Dirichlet",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "Geometric",
    "InverseGaussian",
    "LogisticNormal",
    "Lognormal",
    "MultivariateGaussian",
    "MultivariateLognormal",
    "NegativeBinomial",
    "Pareto",
    "Poisson",
    "Product",
    "Rayleigh",
    "Uniform",
    "VonMises",
    "Weibull",
    "ZeroBeta",
    "ZeroGamma",
    "ZeroLognormal",
    "check",
    "register",
]
