"""The choices that shape the default method: when a part is tried, and when it is kept.

`benchmarks/ocde_ablation.py` measures what each part gains. A learner's own settings, and any
constant that only guards some arithmetic, stand at the head of its module.
"""

# The fewest rows on which each part is tried. On fewer it gains nothing, or loses.
ROWS_FOR_PREDICTORS = 8
ROWS_FOR_BOOSTING = 20
ROWS_FOR_A_VARYING_SCALE = 50
ROWS_FOR_MIXTURE_DENSITY = 80
ROWS_FOR_A_NETWORK = ROWS_FOR_NEIGHBOURS = ROWS_FOR_ODDS_TREES = 400

# On more rows than these, two parts gain too little for their time.
MOST_ROWS_TO_REWEIGHT = MOST_ROWS_FOR_A_SCALE_PROCESS = 1000
# The location is fitted again, weighted by the rows' precisions, if the log scale has this sd.
LOG_SCALE_SD_TO_REWEIGHT = 0.2

# A part is kept if its held-out gain exceeds so many standard errors, and so many nats a row.
# The bar is higher for a part that can do more harm when it is kept by chance.
SCALE_BAR = (1.0, 0.001)
MIXTURE_DENSITY_BAR = (1.5, 0.003)
ODDS_IN_A_TAIL_BAR = (1.5, 0.001)
ODDS_TREES_BAR = (2.0, 0.008)
# Neighbours make densities spiky, and keep the training responses in the fit.
NEIGHBOUR_STANDARD_ERRORS = 3.0
# The predictors, or a scale that follows the location, are dropped if their gain is within so many
# standard errors of 0, and is as surely under so many nats a row. To drop all that have not proved
# themselves loses much on few rows.
NEGLIGIBLE = (2.0, 0.02)
# The finished fit gives way to a simpler one that beats it by this many standard errors. Little
# evidence is asked, since the rows that judge it are its own.
LAST_CHECK_STANDARD_ERRORS = 1.0
# A response that is never negative is taken to be bounded by 0 if that gains this many nats.
NATS_FOR_A_SIGN = 2.0
# A scale for the response is charged this many nats for each parameter of it or of its errors.
NATS_A_PARAMETER = 2.0
# Normal scores are charged this in all, and this for each row. On few rows they fit the likelihood
# by drawing in the outliers, and on many they stand in for skewed errors, which bends the tails.
NATS_FOR_NORMAL_SCORES = 10.0
NORMAL_SCORES_PENALTY = 0.04
# Flattening the marginal's modes prints them on every row's density, so it must gain this many
# nats a row, as it does when the response falls into well separated clusters.
MULTIMODAL_PENALTY = 0.15

# A fit with so few numeric predictors is likely to be drawn as curves. Trees and neighbours must
# then gain this many nats a row, as they do where the truth has a step.
MOST_PREDICTORS_OF_A_CHART = 2
PRICE_OF_STEPS = 0.02

# A regression may predict this fraction of the response's range beyond either end of it: enough to
# continue a trend, and too little to run away with a far predictor.
OVERSHOOT = 0.25

# A floor or ceiling is taken as censoring if the other rows have so many values, unless to fit
# those alone clears this bar.
VALUES_FOR_A_TOBIT = 20
HURDLE_BAR = (1.0, 0.01)
