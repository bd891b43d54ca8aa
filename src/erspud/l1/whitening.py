"""Coordinates in which the rows of Y are orthonormal, so that units and conditioning drop out."""

from dataclasses import dataclass

import numpy as np

EPSILON = float(np.finfo(float).eps)
# A vertex magnifies the rounding in Z by the condition number of its m − 1 defining columns.
VERTEX_CONDITION = 1e3
COARSEST_ROUNDING = 1e-3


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


def whiten(Y: np.ndarray) -> Whitening:
    """Whiten a finite n × p matrix of any rank and scale."""
    largest = np.maximum(Y.max(axis=1), -Y.min(axis=1))
    # Powers of two, so that scaling the features adds no rounding.
    scale = np.ldexp(1.0, np.frexp(largest)[1] - 1)[:, None]
    scaled = Y / scale
    U, singular = principal_directions(scaled)
    rank = int(np.sum(singular > 8 * EPSILON * np.sqrt(max(Y.shape)) * singular[0]))
    U, singular = U[:, :rank], singular[:rank]
    forward = (U / singular).T
    condition = float(singular[0] / singular[-1]) if rank else 1.0
    return Whitening(forward @ scaled, forward / scale.T, U * singular * scale, scale[:, 0], condition)
