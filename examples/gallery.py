"""Draws a helix and the digits from streamed fits. Usage: python gallery.py [PICTURE]"""

import sys
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE
from streampca import IncrementalPCA, plots


def streamed(X: NDArray[np.float64]) -> IncrementalPCA:
    pca = IncrementalPCA()
    for first in range(0, len(X), 100):
        pca.partial_fit(X[first : first + 100])
    return pca


def draw_helix(axes: Sequence[Axes]) -> None:
    turn = np.linspace(0, 6 * np.pi, 1000)
    helix = np.c_[np.cos(turn), np.sin(turn), turn / 4] + np.random.default_rng(0).normal(0, 0.08, (1000, 3))
    pca = streamed(helix)
    plots.scores(pca, helix, labels=turn, ax=axes[0]).set_title("A noisy 3-D helix in 2-D")
    plots.scree(pca, ax=axes[1]).set_title("Its scree plot")


def draw_digits(axes: Sequence[Axes]) -> None:
    X, digits = load_digits(return_X_y=True)
    (n, d), pca = X.shape, streamed(X)
    plots.reconstruction_error(pca, ax=axes[0]).set_title("Digits: reconstruction error")
    ranks = np.arange(1, d + 1)
    axes[1].semilogy(ranks, n * d / (ranks * (n + d) + d))  # scores, components and the mean are stored
    axes[1].set(title="Compression ratio", xlabel="components")
    plots.scree(pca, 0.95, ax=axes[2]).set_title("Variance kept")
    plots.loadings(pca, [0, 1], ax=axes[3]).set_title("Loadings")
    plots.scores(pca, X, labels=digits, ax=axes[4]).set_title("Digits by PCA")
    axes[5].scatter(*TSNE(random_state=0, max_iter=500).fit_transform(X).T, c=digits, cmap="tab10", s=8)
    axes[5].set_title("Digits by scikit-learn's t-SNE")


if __name__ == "__main__":
    figure, grid = plt.subplots(2, 4, figsize=(15, 7), layout="constrained")
    draw_helix(grid.flat[:2])
    draw_digits(grid.flat[2:])
    figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "gallery.png", dpi=80)
