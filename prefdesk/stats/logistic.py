"""Logistic regression on the difference of two competitors' strengths plus features of the pair."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prefdesk.errors import InputError
from prefdesk.stats.arrays import Floats, Ints, reals, totals

MAX_MODELS = 2_000
MAX_ROUNDS = 100


class Design(NamedTuple):
    """Rows of a paired comparison. The coefficients are the models' strengths, then the features' effects."""

    first: Ints
    second: Ints
    features: Floats
    models: int

    def where(self, keep: ArrayLike) -> "Design":
        rows = np.asarray(keep)
        return Design(
            self.first[rows], self.second[rows], np.asfortranarray(self.features[rows]), self.models
        )

    def log_odds(self, coefficients: Floats) -> Floats:
        """That the second wins."""
        return (
            coefficients[self.second] - coefficients[self.first] + self.features @ coefficients[self.models :]
        )

    def chances(self, coefficients: Floats) -> Floats:
        """That the second wins: the logistic function, in a form that cannot overflow."""
        chances: Floats = (1 + np.tanh(self.log_odds(coefficients) / 2)) / 2
        return chances

    def by_model(self, values: Floats) -> Floats:
        return totals(self.second, values, self.models) - totals(self.first, values, self.models)

    def information(self, weight: Floats) -> Floats:
        met = totals(self.first * self.models + self.second, weight, self.models**2).reshape(
            self.models, self.models
        )
        met = met + met.T
        weighted = self.features * weight[:, None]
        cross = self.by_model(weighted)
        return np.block([[np.diag(met.sum(axis=1)) - met, cross], [cross.T, self.features.T @ weighted]])

    def fit(
        self, won: Floats, played: Floats | float, penalty: Floats, start: Floats | None = None
    ) -> Floats:
        """Newton's method. `won` of the `played` went to the second; `penalty` is a prior's precision."""
        coefficients = np.zeros(len(penalty)) if start is None else start
        for _ in range(MAX_ROUNDS):
            chance = self.chances(coefficients)
            miss = won - played * chance
            gradient = np.r_[self.by_model(miss), miss @ self.features] - penalty @ coefficients
            step = np.linalg.solve(self.information(played * chance * (1 - chance)) + penalty, gradient)
            largest = np.abs(step).max(initial=0)
            coefficients = coefficients + step / max(largest / 2, 1)
            if largest < 1e-5:  # the error left is about the square of the last step
                break
        return coefficients


def feature_table(features: ArrayLike | None, rows: int) -> tuple[Floats, Floats]:
    """Row × feature, scaled to a root mean square of 1, and the scales. Centring would break mirroring."""
    table = np.empty((rows, 0)) if features is None else np.asarray(features)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != rows:
        raise InputError(f"`features` must have {rows:,} rows, but has the shape {table.shape}.")
    table = reals(table.ravel(), "features").reshape(table.shape)
    scale = np.sqrt((table**2).sum(axis=0) / max(rows, 1))
    return np.asfortranarray(table / np.where(scale > 0, scale, 1)), scale
