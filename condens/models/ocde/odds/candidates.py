"""What a classifier is told of a row and of a candidate for its response."""

from dataclasses import dataclass

import numpy as np

from condens.arrays import Matrix, Vector, blocks
from condens.distributions.monotone import Monotone
from condens.learners.booster import Booster
from condens.learners.custom_classifier import CustomClassifier
from condens.models.ocde.instrument.prediction import InstrumentPrediction
from condens.models.ocde.odds import pit_grid
from condens.models.ocde.odds.draws import with_candidates

# The bandwidths of two kernel densities of the neighbours' responses, in sds of the response.
NEIGHBOUR_BANDWIDTHS = (0.05, 0.25)
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class CandidateInputs:
    """A classifier's inputs for some rows, at any candidate responses.

    Attributes
    ----------
    features, columns
        The rows' own features, and those of them that the classifier sees.
    transform
        Puts a candidate response on the scale of the instrument's centre.
    """

    features: Matrix
    columns: Vector
    prediction: InstrumentPrediction
    transform: Monotone

    def at(self, rows: Vector, pits: Matrix) -> Matrix:
        """A line for each of these rows with each of its candidates, which are given as PITs."""
        pits = pit_grid.interior(pits)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = self.transform(self.prediction.distribution[rows].ppf(pits.T)).T
        candidate_features = [pits, np.abs(pits - 0.5), z]
        if self.prediction.neighbourhoods is not None:
            neighbourhoods = self.prediction.neighbourhoods.take(rows)
            log_scale = np.log(self.prediction.scale[rows, None])
            for bandwidth in NEIGHBOUR_BANDWIDTHS:
                candidate_features.append(neighbourhoods.log_density(z, bandwidth) + log_scale)
            from_nearest = np.abs(z - neighbourhoods.z[:, :1])
            candidate_features.append(from_nearest)
        return with_candidates(self.features[np.ix_(rows, self.columns)], candidate_features)

    def coarse_log_odds(self, classifier: Booster | CustomClassifier, rows: Vector) -> Matrix:
        """These rows by `pit_grid.COARSE_POSITIONS`."""
        coarse_grid = pit_grid.INTERIOR_GRID[pit_grid.COARSE_POSITIONS]
        log_odds = np.empty((len(rows), len(coarse_grid)))
        for block in blocks(len(rows), ROWS_AT_ONCE):
            pits = np.broadcast_to(coarse_grid, log_odds[block].shape)
            log_odds[block] = classifier.predict(self.at(rows[block], pits)).reshape(pits.shape)
        return log_odds
