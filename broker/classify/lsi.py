"""Latent semantic indexing: a few uncorrelated dimensions in place of many dependent terms."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from broker.arrays import Floats

#: Directions this much weaker than the strongest are rounding error in single precision.
NEGLIGIBLE = 1e-6


class LatentSpace(NamedTuple):
    """Dimensions come strongest first, so any prefix is a latent space too."""

    #: Terms by dimensions, orthonormal: `vectors @ basis` are the documents' coordinates.
    basis: Floats
    #: The sum of the documents' squared coordinates on each dimension.
    energies: Floats


def latent_space(vectors: csr_array, dimensions: int) -> LatentSpace:
    """A truncated SVD by one round of subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    dimensions = min(dimensions, *vectors.shape)
    sketch = np.random.default_rng(0).standard_normal((vectors.shape[0], dimensions), np.float32)
    sketch = _orthonormal(vectors @ _orthonormal(vectors.T @ sketch))
    basis = _orthonormal(vectors.T @ sketch)
    energies, rotation = _principal_axes(vectors @ basis)
    return LatentSpace(basis @ rotation, energies)


def _orthonormal(columns: Floats) -> Floats:
    # Through the small Gram matrix, which is several times quicker than a QR decomposition.
    energies, rotation = _principal_axes(columns)
    return columns @ (rotation / np.sqrt(energies))


def _principal_axes(columns: Floats) -> tuple[Floats, Floats]:
    energies, axes = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(energies > NEGLIGIBLE * energies.max(initial=0))[::-1]
    return energies[kept], axes[:, kept]
