"""The parametric families, and what it takes to write another."""

from condens.families.base import Family
from condens.families.binomial import BetaBinomial, Binomial
from condens.families.box_cox import BoxCox
from condens.families.box_cox_t import BoxCoxT
from condens.families.categorical import Categorical
from condens.families.checks import check
from condens.families.circular import VonMises
from condens.families.count_hurdles import ZeroNegativeBinomial, ZeroPoisson
from condens.families.counts import Bernoulli, Geometric, NegativeBinomial, Poisson
from condens.families.durations import GeneralizedGamma, LogLogistic
from condens.families.extremes import GEV, GeneralizedPareto
from condens.families.heavy_tailed import SinhArcsinh, StudentT
from condens.families.multivariate import (
    LogisticNormal,
    MultivariateGaussian,
    MultivariateLognormal,
)
from condens.families.ordinal import Ordinal
from condens.families.piecewise_exponential import PiecewiseExponential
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
from condens.families.tweedie import Tweedie
from condens.families.zero_adjusted import ZeroBeta, ZeroGamma, ZeroLognormal, ZeroOneBeta

__all__ = [
    "COUNTS",
    "GEV",
    "NON_NEGATIVE",
    "POSITIVE",
    "REAL",
    "UNIT",
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "BoxCox",
    "BoxCoxT",
    "Categorical",
    "Dirichlet",
    "Exponential",
    "Family",
    "Gamma",
    "Gaussian",
    "GeneralizedGamma",
    "GeneralizedPareto",
    "Geometric",
    "InverseGaussian",
    "LogLogistic",
    "LogisticNormal",
    "Lognormal",
    "MultivariateGaussian",
    "MultivariateLognormal",
    "NegativeBinomial",
    "Ordinal",
    "Pareto",
    "PiecewiseExponential",
    "Poisson",
    "Product",
    "Rayleigh",
    "SinhArcsinh",
    "StudentT",
    "Tweedie",
    "Uniform",
    "VonMises",
    "Weibull",
    "ZeroBeta",
    "ZeroGamma",
    "ZeroLognormal",
    "ZeroNegativeBinomial",
    "ZeroOneBeta",
    "ZeroPoisson",
    "check",
    "register",
]
