"""The few tail chances and quantiles that every report needs.

SciPy has them all, and the tests hold these to it. Loading it would take a tenth of a large report's time.
"""

import math
from functools import lru_cache

import numpy as np

NORMAL_975 = 1.959963984540054
# From here on, the expansion of Student's quantile is exact to the last digit.
MANY_DEGREES = 2000

normal_cdf = np.vectorize(lambda z: math.erfc(-z / math.sqrt(2)) / 2, otypes=[float])


@lru_cache(MANY_DEGREES)
def student_975(degrees: int) -> float:
    """Abramowitz and Stegun's expansion 26.7.5, refined by Newton's method on their series 26.7.3 and 4."""
    z = NORMAL_975
    terms = ((1, 1), 4), ((5, 16, 3), 96), ((3, 19, 17, -15), 384), ((79, 776, 1482, -1920, -945), 92160)
    t = z + sum(
        z * float(np.polyval(top, z * z)) / under / degrees**n for n, (top, under) in enumerate(terms, 1)
    )
    odd, step = degrees % 2, 1.0
    while degrees < MANY_DEGREES and abs(step) > 1e-9:
        angle, log_cosine = math.atan(t / math.sqrt(degrees)), -math.log1p(t * t / degrees) / 2
        powers = np.arange(odd, degrees + 1, 2)
        weights = np.cumprod(np.r_[1, 1 - 1 / powers[1:]])
        series = math.sin(angle) * math.fsum((weights * np.exp(powers * log_cosine))[:-1])
        scale = 2 / math.pi if odd else 1
        slope = scale * weights[-1] * math.sqrt(degrees) * math.exp((degrees + 1) * log_cosine)
        t += (step := (0.95 - scale * (series + odd * angle)) / float(slope))
    return t


def _beta_cdf(a: float, b: float, x: float) -> float:
    """The continued fraction 26.5.8 of Abramowitz and Stegun, by Lentz's method."""
    if x > (a + 1) / (a + b + 2):
        return 1 - _beta_cdf(b, a, 1 - x)
    log_front = (
        math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b) + a * math.log(x) + b * math.log1p(-x)
    )
    fraction, above, below, n = 1.0, 1.0, 0.0, 0
    while abs(above * below - 1) > 1e-14:
        m = (n := n + 1) // 2
        term = x * (-(a + m) * (a + b + m) if n % 2 else m * (b - m)) / ((a + n - 1) * (a + n))
        above, below = 1 + term / above or 1e-300, 1 / (1 + term * below or 1e-300)
        fraction *= above * below
    return math.exp(log_front) / fraction


beta_cdf = np.vectorize(_beta_cdf, otypes=[float])
