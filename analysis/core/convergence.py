"""Iterative solvers whose result is used only if they converge."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from corpus.text.errors import InputError

MAX_ITERATIONS = 5000
type MatrixFunction = Callable[[np.ndarray], np.ndarray]


def solve_conjugate_gradients(
    operator: MatrixFunction,
    targets: np.ndarray,
    tolerance: float,
    preconditioner: MatrixFunction | None = None,
) -> np.ndarray:
    """Solve `operator(x) = targets` for all columns at once, with one product per iteration."""

    def flatten_operator(function: MatrixFunction) -> LinearOperator:
        return LinearOperator(
            (targets.size, targets.size),
            lambda vector: function(vector.reshape(targets.shape)),
            dtype=targets.dtype,
        )

    solution, status = cg(
        flatten_operator(operator),
        targets.ravel(),
        rtol=tolerance,
        maxiter=MAX_ITERATIONS,
        M=flatten_operator(preconditioner) if preconditioner else None,
    )
    if status != 0:
        raise InputError(
            f"The solver did not reach tolerance={tolerance:g} in {MAX_ITERATIONS:,} iterations. "
            "Select fewer known works, so that the exact solver applies.",
            code="not_converged",
        )
    return solution.reshape(targets.shape)


def check_convergence(estimator: Any) -> None:
    """Reject a fitted scikit-learn classifier that stopped at its `max_iter`."""
    if np.max(estimator.n_iter_) >= estimator.max_iter:
        raise InputError(
            f"The classifier did not converge in {estimator.max_iter:,} iterations. Lower cost.",
            code="not_converged",
        )
