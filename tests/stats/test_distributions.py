"""The distributions that a report works out for itself, against SciPy's."""

import numpy as np
from scipy import special

from prefdesk.stats.distributions import beta_cdf, normal_cdf, student_975


def test_students_quantile():
    degrees = [*range(1, 2100), 10**4, 10**6]
    np.testing.assert_allclose(list(map(student_975, degrees)), special.stdtrit(degrees, 0.975), rtol=1e-13)


def test_the_normal_distribution_far_into_its_tails():
    z = np.r_[np.linspace(-35, 9, 500), np.nan, np.inf, -np.inf]
    np.testing.assert_allclose(normal_cdf(z), special.ndtr(z), rtol=1e-12)


def test_binomial_tails_of_whole_and_weighted_counts():
    chance = np.random.default_rng(1)
    n = np.round(10 ** chance.uniform(0, 6, 4000))
    limit = chance.choice([0.3, 0.6], len(n))
    near = chance.binomial(n.astype(int), limit) + chance.choice([0, 1 / 3], len(n))
    for hits in (np.clip(near, 1e-9, n), np.ceil(chance.random(len(n)) * n)):
        expected = special.betainc(hits, n - hits + 1, limit)
        np.testing.assert_allclose(beta_cdf(hits, n - hits + 1, limit), expected, rtol=1e-7, atol=1e-250)
