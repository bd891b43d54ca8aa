"""Coordinates in which the rows of Y are orthonormal, so that units and conditioning drop out."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

EPSILON = float(np.finfo(float).eps)
# A vertex magnifies the rounding in Z by the condition number of its m − 1 defining columns.
VERTEX_CONDITION = 1e3
COARSEST_ROUNDING = 1e-3
# The Gram matrix squares the spectrum, so it resolves singular values only down to this ratio.
GRAM_LIMIT = 1e-5


@dataclass(frozen=True)
class Whitening:
    Z: np.ndarray  # (m, p) with orthonormal rows; m is the numerical rank of Y
    forward: np.ndarray  # (m, n): Z = forward @ Y
    backward: np.ndarray  # (n, m): Y = backward @ Z
    scale: np.ndarray  # (n,) the size of each feature
    condition: float  # of Y with its features brought to one scale

    @property
    def rank(self) -> int:
        return len(self.Z)

    @property
    def rounding(self) -> float:
        """The cosine between a vertex and a column of Z that double precision cannot tell from zero."""
        return min(VERTEX_CONDITION * EPSILON * self.condition, COARSEST_ROUNDING)

    def unit_vectors(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each nonzero row r in whitened coordinates, as a unit vector and a length."""
        whitened = R @ self.forward.T
        largest = np.abs(whitened).max(axis=1)
        whitened /= largest[:, None]
        lengths = np.sqrt(np.einsum("ij,ij->i", whitened, whitened))
        return whitened / lengths[:, None], lengths * largest

    def outside_range(self, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows r leave the span of Y's columns, and for each of those a w with wᵀY = 0 and rᵀw = 1."""
        rest = (R - R @ self.forward.T @ self.backward.T) / self.scale
        lengths = np.linalg.norm(rest, axis=1)
        outside = lengths > np.sqrt(EPSILON) * np.linalg.norm(R / self.scale, axis=1)
        return outside, rest[outside] / lengths[outside, None] ** 2 / self.scale


def principal_directions(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the singular values of Y, without forming the long right ones."""
    triangle = np.asarray(np.linalg.qr(Y.T, mode="r"))
    return np.linalg.svd(triangle.T, full_matrices=False)[:2]


def rounding_level(shape: tuple[int, ...]) -> float:
    """The singular value, relative to the largest, that double precision cannot tell from zero."""
    return float(8 * EPSILON * np.sqrt(max(shape)))


def feature_scale(Y: np.ndarray) -> np.ndarray:
    """Each feature's size as a power of two, so that dividing by it adds no rounding."""
    return np.ldexp(1.0, np.frexp(np.maximum(Y.max(axis=1), -Y.min(axis=1)))[1] - 1)


def gram_factor(Y: np.ndarray) -> np.ndarray:
    """A T with T Tᵀ = Y Yᵀ and as many columns as Y has rank, for a nonzero Y with features of one scale.

    It has Y's singular values and directions under any scaling of the features, and is far smaller.
    """
    tall = len(Y) > Y.shape[1]
    short = Y.T if tall else Y
    gram = short @ short.T
    L, pivots, rank, _ = scipy.linalg.lapack.dpstrf(gram, tol=GRAM_LIMIT**2 * gram.diagonal().max(), lower=1)
    if rank == len(short):
        return Y if tall else np.tril(L)[np.argsort(pivots)]
    # The pivots span the rest if Y is exactly of low rank, which spares a decomposition of all of it.
    if rank < len(short) / 2:
        Q = np.linalg.qr(short[pivots[:rank] - 1].T)[0]
        T = short @ Q
        if np.linalg.norm(short - T @ Q.T) < rounding_level(Y.shape) * np.linalg.norm(T, 2):
            return Q @ np.asarray(np.linalg.qr(T, mode="r")).T if tall else T
    U, singular = principal_directions(Y)
    return (U * singular)[:, singular > rounding_level(Y.shape) * singular[0]]


class Spectrum:
    """The singular values of a matrix, from its Gram matrix where that resolves them."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, self.tall = matrix, len(matrix) > matrix.shape[1]
        self.gram = matrix.T @ matrix if self.tall else matrix @ matrix.T
        self.values = np.sqrt(np.abs(np.linalg.eigvalsh(self.gram)[::-1]))
        self._directions = np.empty((len(matrix), 0))
        if self.values[-1] < GRAM_LIMIT * self.values[0]:
            self._directions, self.values = np.linalg.svd(matrix, full_matrices=False)[:2]

    def directions(self, m: int) -> np.ndarray:
        """The m leading left singular vectors."""
        if m <= self._directions.shape[1]:
            return self._directions[:, :m]
        size = len(self.gram)
        if size > 500 and m < size / 20:
            from scipy.sparse.linalg import eigsh

            vectors = eigsh(self.gram, m, v0=np.cos(np.arange(size)))[1][:, ::-1]
        else:
            vectors = np.linalg.eigh(self.gram)[1][:, ::-1][:, : m if self.tall else None]
        self._directions = self.matrix @ vectors / self.values[:m] if self.tall else vectors
        return self._directions[:, :m]


def whiten(Y: np.ndarray) -> Whitening:
    """Whiten a finite n × p matrix of any rank and scale."""
    scale = feature_scale(Y)[:, None]
    scaled = Y / scale
    U, singular = principal_directions(scaled)
    rank = int(np.sum(singular > rounding_level(Y.shape) * singular[0]))
    U, singular = U[:, :rank], singular[:rank]
    forward = (U / singular).T
    condition = float(singular[0] / singular[-1]) if rank else 1.0
    return Whitening(forward @ scaled, forward / scale.T, U * singular * scale, scale[:, 0], condition)
