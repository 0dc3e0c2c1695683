"""Weighted ridge regression on a design matrix of chunks, solved exactly or iteratively.

Both solvers fit centred targets on any subset of the rows. They return dual coefficients: those
of the rows after subtracting their weighted mean.
"""

from collections.abc import Iterator
from copy import copy
from itertools import chain
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, qr
from scipy.sparse import csr_array, sparray, vstack

from analysis.core.convergence import MatrixFunction, solve_conjugate_gradients
from analysis.core.features.style import compute_group_means
from corpus.text.parallel import map_in_threads

PENALTY = 1e-4  # relative to the trace of the weighted kernel
LANDMARK_COUNT = 1000
_ROW_BLOCK, _SAMPLE_ROWS = 768, 500
_COLUMN_BLOCK = 64  # columns per sparse product, so that they stay in the CPU cache


class DesignMatrix:
    """Columns that at least `min_density` of the rows use are stored dense, and the rest sparse.

    The first rows decide which those are, so that the rows are never in memory twice.
    """

    def __init__(self, batches: Iterator[csr_array], row_count: int, min_density: float) -> None:
        first = next(batches)
        while first.shape[0] < min(row_count, _SAMPLE_ROWS):
            first = vstack([first, next(batches)], format="csr")
        self.row_count, self.width = row_count, first.shape[1]
        is_dense = np.bincount(first.indices, minlength=self.width) >= min_density * first.shape[0]
        self.dense_columns, self.sparse_columns = map(np.flatnonzero, (is_dense, ~is_dense))
        self.dense = np.zeros((row_count, len(self.dense_columns)), np.float32)
        sparse, start = [], 0
        for batch in chain([first], batches):
            batch[:, self.dense_columns].toarray(out=self.dense[start : start + batch.shape[0]])
            sparse.append(batch[:, self.sparse_columns])
            start += batch.shape[0]
        self.sparse = vstack(sparse, format="csr")
        self.blocks: list[tuple[slice, slice | np.ndarray]] = [(slice(None), slice(None))]

    def standardise(self, scale: np.ndarray) -> np.ndarray:
        """Shift and scale the columns in place, and return the shift.

        Centring only reduces rounding errors, so the sparse columns are not centred.
        """
        shift = np.zeros(self.width, np.float32)
        shift[self.dense_columns] = self.dense.mean(axis=0)
        self.dense -= shift[self.dense_columns]
        self.dense *= scale[self.dense_columns]
        self.sparse.data *= scale[self.sparse_columns][self.sparse.indices]
        return shift

    def select_rows(self, rows: np.ndarray) -> Self:
        """Return a view for multiplying, which shares the dense part and reads it in blocks."""
        if len(rows) == self.row_count:
            return self
        view = copy(self)
        view.sparse = self.sparse[rows]
        view.blocks = [(block, rows[block]) for block in _split_range(len(rows), _ROW_BLOCK)]
        return view

    def multiply(self, weights: np.ndarray) -> np.ndarray:
        product = _multiply_sparse(self.sparse, weights[self.sparse_columns])
        dense_weights = weights[self.dense_columns]
        for block, rows in self.blocks:
            product[block] += self.dense[rows] @ dense_weights
        return product

    def multiply_transposed(self, duals: np.ndarray) -> np.ndarray:
        product = np.empty((self.width, duals.shape[1]), np.float32)
        product[self.dense_columns] = sum((duals[b].T @ self.dense[r]).T for b, r in self.blocks)
        product[self.sparse_columns] = _multiply_sparse(self.sparse.T, duals)
        return product


def _multiply_sparse(sparse: sparray, dense: np.ndarray) -> np.ndarray:
    product = np.empty((sparse.shape[0], dense.shape[1]), np.float32)

    def multiply_columns(columns: slice) -> None:
        product[:, columns] = sparse @ dense[:, columns]

    list(map_in_threads(multiply_columns, _split_range(dense.shape[1], _COLUMN_BLOCK)))
    return product


def _split_range(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


class ExactSolver:
    """One kernel matrix serves every fit."""

    MIN_DENSITY = 1 / 16  # a sparse column's cost in the kernel grows with its density squared

    def __init__(self, design: DesignMatrix) -> None:
        self.kernel = design.dense @ design.dense.T
        blocks = _split_range(design.row_count, _ROW_BLOCK)
        parts = [design.sparse[rows] for rows in blocks]

        def add_sparse_part(index: int) -> None:
            """Add one block column up to the diagonal, and its mirror image."""
            columns, transposed = blocks[index], parts[index].T.tocsr()
            for rows, part in zip(blocks[: index + 1], parts, strict=False):
                self.kernel[rows, columns] += (part @ transposed).toarray()
                self.kernel[columns, rows] = self.kernel[rows, columns].T

        list(map_in_threads(add_sparse_part, reversed(range(len(blocks)))))

    def solve(
        self, rows: np.ndarray, weights: np.ndarray, targets: np.ndarray, tolerance: float
    ) -> np.ndarray:
        kernel, penalties = self.centre_kernel(rows, weights)
        kernel[np.diag_indices(len(kernel))] += penalties
        factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        return cho_solve(factor, targets, check_finite=False)

    def centre_kernel(self, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernel of `rows` about their weighted mean, and each row's penalty."""
        kernel = self.kernel[rows].take(rows, axis=1)
        row_means = kernel @ weights
        kernel -= row_means
        kernel -= (row_means - row_means @ weights)[:, None]
        return kernel, _get_penalty(kernel.diagonal() @ weights) / weights


class IterativeSolver:
    """Preconditioned conjugate gradients, for more rows than a kernel matrix could hold.

    The error of the scores, relative to their spread, is about the residual's `tolerance`.
    """

    MIN_DENSITY = 1 / 8  # a dense product is about eight times as fast as a sparse one

    def __init__(self, design: DesignMatrix) -> None:
        self.design = design
        # The preconditioner is a low-rank sketch of the kernel. It starts from the means of
        # adjacent rows, which share an author or a work, and is refined by one power iteration.
        row_count = design.row_count
        groups = np.arange(row_count) * min(LANDMARK_COUNT, row_count) // row_count
        means = np.empty((design.width, groups.max() + 1), np.float32)
        means[design.dense_columns] = compute_group_means(design.dense, groups).T
        means[design.sparse_columns] = compute_group_means(design.sparse, groups).toarray().T
        sketch = design.multiply(_orthonormalise(means))
        self.sketch = design.multiply(_orthonormalise(design.multiply_transposed(sketch)))
        self.squared_norms = np.vecdot(design.dense, design.dense) + design.sparse.power(2).sum(1)
        self.residuals = np.maximum(self.squared_norms - np.vecdot(self.sketch, self.sketch), 0)

    def solve(
        self, rows: np.ndarray, weights: np.ndarray, targets: np.ndarray, tolerance: float
    ) -> np.ndarray:
        design, roots = self.design.select_rows(rows), np.sqrt(weights)[:, None]
        mean = design.multiply_transposed(weights[:, None])
        penalty = _get_penalty(weights @ self.squared_norms[rows] - np.sum(mean**2))

        def apply_system(solution: np.ndarray) -> np.ndarray:
            direction = design.multiply_transposed(roots * solution)
            direction -= mean * (roots.T @ solution)
            product = design.multiply(direction)
            product -= mean.T @ direction
            product *= roots
            product += penalty * solution
            return product

        preconditioner = self._build_preconditioner(rows, weights, penalty)
        return roots * solve_conjugate_gradients(
            apply_system, roots * targets, tolerance, preconditioner
        )

    def _build_preconditioner(
        self, rows: np.ndarray, weights: np.ndarray, penalty: float
    ) -> MatrixFunction:
        """Invert the sketch's kernel plus its residual diagonal, by Woodbury's identity."""
        diagonal = (weights * self.residuals[rows] + penalty)[:, None]
        sketch = self.sketch[rows]
        sketch -= weights @ sketch
        sketch *= np.sqrt(weights[:, None] / diagonal)
        core = cho_factor(sketch.T @ sketch + np.eye(sketch.shape[1], dtype=np.float32))
        sketch /= np.sqrt(diagonal)
        return lambda residual: residual / diagonal - sketch @ cho_solve(core, sketch.T @ residual)


def _orthonormalise(columns: np.ndarray) -> np.ndarray:
    return qr(columns, mode="economic", check_finite=False)[0]


def _get_penalty(trace: float) -> float:
    return PENALTY * max(float(trace), 1)
