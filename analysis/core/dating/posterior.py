"""The probability distribution of a text's year, given a model's estimate.

Estimates shrink towards the mean year and are noisy. Held-out texts measure both effects, which
gives the likelihood of an estimate in each year; Bayes' rule inverts it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, softmax

from analysis.core.dating.chronology import Chronology

TAIL = 0.05  # probability beyond each end of an interval
OUTSIDE_PRIOR = 0.125  # of each side beyond the known range
_OUTSIDE_EXTENT = 0.25  # over which that probability is spread, relative to the known range
_PRIOR_BANDWIDTH = 0.4  # in standard deviations of the known years
_DEGREES_OF_FREEDOM = (2, 3, 5, 10, 30)
_MIN_SCALE = 0.1  # in years


@dataclass(frozen=True)
class YearDistribution:
    """`years` are consecutive, and extend beyond the known range `span` on both sides."""

    years: np.ndarray
    probabilities: np.ndarray
    span: tuple[int, int]

    @property
    def is_inside(self) -> np.ndarray:
        return (self.span[0] <= self.years) & (self.years <= self.span[1])

    @property
    def probability_before(self) -> float:
        return float(self.probabilities[self.years < self.span[0]].sum())

    @property
    def probability_after(self) -> float:
        return float(self.probabilities[self.years > self.span[1]].sum())

    def compute_interval(self) -> tuple[int | None, int | None]:
        """Return the whole years that leave nearest to TAIL beyond each end.

        An end is None if more than TAIL lies beyond that end of the known range.
        """
        midpoints = self.probabilities.cumsum() - self.probabilities / 2
        years = self.years[(midpoints >= TAIL) & (midpoints <= 1 - TAIL)]
        low, high = years[[0, -1]].clip(*self.span).tolist()
        return (
            None if self.probability_before > TAIL else low,
            None if self.probability_after > TAIL else high,
        )


def build_prior(chronology: Chronology) -> YearDistribution:
    """Within the known range, mix a uniform density equally with that of the known years."""
    first, last = chronology.span
    margin = max(1, round(_OUTSIDE_EXTENT * (last - first)))
    known_years, counts = np.unique(chronology.years.round(), return_counts=True)
    bandwidth = max(_PRIOR_BANDWIDTH * chronology.years.std(), 0.5)
    distances = (known_years[:, None] - np.arange(first, last + 1)) / bandwidth
    density = counts @ softmax(-(distances**2) / 2, axis=1) / counts.sum()
    inside = (1 - 2 * OUTSIDE_PRIOR) * (density + 1 / len(density)) / 2
    return YearDistribution(
        np.arange(first - margin, last + margin + 1),
        np.pad(inside, margin, constant_values=OUTSIDE_PRIOR / margin),
        (first, last),
    )


@dataclass(frozen=True)
class ErrorModel:
    """estimate = `intercept` + `slope` × year + `scale` × Student's t."""

    intercept: float
    slope: float
    scale: float
    degrees_of_freedom: float
    span: tuple[float, float]  # of the years that it was fitted to

    @classmethod
    def fit(
        cls, years: np.ndarray, widths: np.ndarray, estimates: np.ndarray, work_count: int
    ) -> Self:
        """Fit held-out `estimates` of texts from `work_count` independent works.

        `widths` are those of the recorded date ranges, whose midpoints are `years`.
        """
        centred = years - years.mean()
        slope = max(0.0, centred @ estimates / max(centred @ centred, 1e-9))
        squares = (estimates - estimates.mean() - slope * centred) ** 2 + (slope * widths) ** 2 / 12
        residual_count = max(work_count - 2, 1)
        scale, degrees = _fit_student(squares, residual_count / work_count)
        return cls(
            estimates.mean() - slope * years.mean(),
            slope,
            scale * np.sqrt(1 + 1 / work_count),
            min(degrees, residual_count),
            (years.min(), years.max()),
        )

    def compute_posterior(
        self, estimate: float, prior: YearDistribution, scale_factor: float = 1
    ) -> YearDistribution:
        # Far from the fitted years, the estimates cannot be assumed to follow the line.
        margin = max(1, _OUTSIDE_EXTENT * (self.span[1] - self.span[0]))
        years = np.clip(prior.years, self.span[0] - margin, self.span[1] + margin)
        log_likelihoods = _compute_student_log_density(
            (estimate - self.intercept - self.slope * years) ** 2,
            scale_factor * self.scale,
            self.degrees_of_freedom,
        )
        probabilities = softmax(log_likelihoods + np.log(prior.probabilities))
        return YearDistribution(prior.years, probabilities, prior.span)


def _fit_student(squares: np.ndarray, residual_fraction: float) -> tuple[float, int]:
    """Return the most likely scale and degrees of freedom of residuals with these `squares`.

    `residual_fraction` is the share of the degrees of freedom that the fitted line leaves.
    """
    fits = []
    for degrees in _DEGREES_OF_FREEDOM:
        variance = squares.mean()
        for _ in range(20):  # expectation-maximisation
            weights = (degrees + 1) / (degrees + squares / max(variance, _MIN_SCALE**2))
            variance = np.mean(weights * squares) / residual_fraction
        scale = max(float(np.sqrt(variance)), _MIN_SCALE)
        fits.append((_compute_student_log_density(squares, scale, degrees).sum(), scale, degrees))
    return max(fits)[1:]


def _compute_student_log_density(squares: np.ndarray, scale: float, degrees: float) -> np.ndarray:
    """Equal to `scipy.stats.t.logpdf`, whose import would take longer than a small run."""
    constant = gammaln((degrees + 1) / 2) - gammaln(degrees / 2) - np.log(degrees * np.pi) / 2
    return constant - np.log(scale) - (degrees + 1) / 2 * np.log1p(squares / scale**2 / degrees)


def compute_precedence(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the probability that each row of `left` is earlier than each row of `right`.

    The rows are independent probabilities of the same years; a tie counts half. The result is
    clipped to [0.01, 0.99], because a few dozen held-out errors cannot estimate the tails.
    """
    return np.clip((left.cumsum(axis=-1) - left / 2) @ right.T, 0.01, 0.99)
