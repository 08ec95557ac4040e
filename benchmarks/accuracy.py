"""The truncated solver and scikit-learn against a batch SVD, in batches of 256."""

from functools import partial

import numpy as np
from common import Array, row, stream, table
from scipy.stats import gmean
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA
from streams import STREAMS

NEGLIGIBLE_EXCESS = 1e-7


def excess_residual(factor: Array, variances: Array, components: Array) -> float:
    best = variances[len(components) :].sum()
    return float((np.linalg.norm(factor - factor @ components.T @ components) ** 2 - best) / best)


def run() -> None:
    table(
        "Accuracy of the truncated solver",
        "Stream",
        "Excess residual",
        "scikit-learn's",
        "Worst variance error",
        "scikit-learn's",
        "Shortfall / `missed_variance`",
        "`component_errors` / truth",
    )
    gains = []
    for make in STREAMS:
        X, k = make()
        shifted = X - X[-1]
        factor = np.linalg.qr(shifted - shifted.mean(axis=0), mode="r") / np.sqrt(len(X) - 1)
        truth = np.linalg.svd(factor, compute_uv=False) ** 2
        ours, peer = (
            stream(kind, X, 256)
            for kind in (partial(IncrementalPCA, k, solver="truncated"), partial(Sklearn, k))
        )
        excess = [excess_residual(factor, truth, pca.components_) for pca in (ours, peer)]
        worst = [f"{np.abs(pca.explained_variance_ / truth[:k] - 1).max():.2%}" for pca in (ours, peer)]
        gains.append(max(excess[1], NEGLIGIBLE_EXCESS) / max(excess[0], NEGLIGIBLE_EXCESS))

        V, values, zero = ours.components_, ours.explained_variance_, 1e-10 * truth[0]
        assert (values <= truth[:k] + zero).all(), "a variance is overstated"
        residuals = np.linalg.norm(V @ factor.T @ factor - values[:, None] * V, axis=1)
        honesty = np.maximum(ours.component_errors_ * values, zero) / np.maximum(residuals, zero)
        shortfall = (truth[:k] - values).max() / ours.missed_variance_
        row(
            make.__name__,
            *(f"{e:.1e}" for e in excess),
            *worst,
            f"{shortfall:.2f}",
            f"{honesty.min():.2f} to {honesty.max():.2f}",
        )
    print(f"\nGain in excess residual: {gmean(gains):.0f}× (geometric mean), {min(gains):.2g}× (least).")
