"""The truncated solver and scikit-learn against a batch SVD, in batches of 256."""

from functools import partial
from typing import NamedTuple

import numpy as np
from common import Array, row, stream, table
from scipy.stats import gmean
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA
from streams import STREAMS, random_phases

NEGLIGIBLE_EXCESS = 1e-7


def excess_residual(factor: Array, variances: Array, components: Array) -> float:
    best = variances[len(components) :].sum()
    return float((np.linalg.norm(factor - factor @ components.T @ components) ** 2 - best) / best)


class Result(NamedTuple):
    """The lists hold our figure, then scikit-learn's."""

    excess: list[float]
    variance_error: list[float]
    shortfall: float
    #: Each estimated residual over the true one.
    honesty: Array

    @property
    def gain(self) -> float:
        return max(self.excess[1], NEGLIGIBLE_EXCESS) / max(self.excess[0], NEGLIGIBLE_EXCESS)


def batch_svd(X: Array) -> tuple[Array, Array]:
    """A factor of the covariance, and all its eigenvalues."""
    shifted = X - X[-1]
    factor = np.linalg.qr(shifted - shifted.mean(axis=0), mode="r") / np.sqrt(len(X) - 1)
    return factor, np.linalg.svd(factor, compute_uv=False) ** 2


def compare(X: Array, k: int) -> Result:
    factor, truth = batch_svd(X)
    fits = [
        stream(kind, X, 256) for kind in (partial(IncrementalPCA, k, solver="truncated"), partial(Sklearn, k))
    ]
    ours, zero = fits[0], 1e-10 * truth[0]
    V, values = ours.components_, ours.explained_variance_
    assert (values <= truth[:k] + zero).all(), "a variance is overstated"
    residuals = np.linalg.norm(V @ factor.T @ factor - values[:, None] * V, axis=1)
    return Result(
        [excess_residual(factor, truth, pca.components_) for pca in fits],
        [np.abs(pca.explained_variance_ / truth[:k] - 1).max() for pca in fits],
        (truth[:k] - values).max() / ours.missed_variance_,
        np.maximum(ours.component_errors_ * values, zero) / np.maximum(residuals, zero),
    )


def run() -> None:
    named = {make.__name__: compare(*make()) for make in STREAMS}
    table(
        "Accuracy of the truncated solver",
        "Streams",
        "Gain, geometric mean",
        "Least gain",
        "Worse than scikit-learn",
        "Most shortfall / `missed_variance`",
        "`component_errors` / truth",
    )
    random = [compare(*random_phases(seed)) for seed in range(100)]
    for kind, results in (("named", list(named.values())), ("random", random)):
        gains, honesty = np.array([r.gain for r in results]), np.concatenate([r.honesty for r in results])
        shortfall = max(r.shortfall for r in results)
        row(
            f"{len(results)} {kind}",
            gmean(gains),
            gains.min(),
            (gains < 1).sum(),
            f"{shortfall:.2f}",
            f"{honesty.min():.2f} to {honesty.max():.2f}",
        )

    table(
        "The named streams",
        "Stream",
        "Excess residual",
        "scikit-learn's",
        "Worst variance error",
        "scikit-learn's",
    )
    for name, result in named.items():
        row(name, *(f"{e:.1e}" for e in result.excess), *(f"{e:.1%}" for e in result.variance_error))
