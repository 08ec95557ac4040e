"""streampca and what a user could pick instead. Each finds k components of X, and returns their variances."""

from collections.abc import Callable
from functools import partial
from typing import Any

import faiss
import numpy as np
import streampca
from common import Array, stream
from scipy import linalg
from sklearn.decomposition import PCA, IncrementalPCA


def ours(X: Array, k: int, batch: int, **options: Any) -> Array:
    return stream(partial(streampca.IncrementalPCA, k, **options), X, batch).explained_variance_


def ours_whole(X: Array, k: int, batch: int, **options: Any) -> Array:
    return streampca.IncrementalPCA(k, **options).fit(X).explained_variance_


def sklearn_randomized(X: Array, k: int, batch: int) -> Array:
    return PCA(k, svd_solver="randomized", random_state=0).fit(X).explained_variance_


def numpy_loop(X: Array, k: int, batch: int) -> Array:
    """Shift by the first batch's mean, and add B.T @ B, in the input's precision, to a matrix of doubles."""
    d, dtype = X.shape[1], np.float64 if X.dtype == np.float64 else np.float32
    shift = X[:batch].mean(axis=0).astype(dtype)
    scatter, sums, ones = np.zeros((d, d)), np.zeros(d), np.ones(batch, dtype)
    for first in range(0, len(X), batch):
        B = X[first : first + batch] - shift
        scatter += B.T @ B
        sums += ones[: len(B)] @ B
    scatter -= np.outer(sums, sums / len(X))
    return linalg.eigh(scatter, subset_by_index=(d - k, d - 1))[0][::-1] / (len(X) - 1)


def sklearn_batch(X: Array, k: int, batch: int) -> Array:
    return PCA(k, svd_solver="covariance_eigh").fit(X).explained_variance_


def sklearn_incremental(X: Array, k: int, batch: int) -> Array:
    return stream(partial(IncrementalPCA, k), X, batch).explained_variance_


def faiss_matrix(X: Array, k: int, batch: int) -> Array:
    pca = faiss.PCAMatrix(X.shape[1], k)
    pca.max_points_per_d = len(X)  # by default it fits a sample
    pca.train(np.ascontiguousarray(X, np.float32))
    return faiss.vector_to_array(pca.eigenvalues)[:k] / (len(X) - 1)


def onedal(X: Array, k: int, batch: int) -> Array:
    from daal4py import daalinit
    from onedal.decomposition import IncrementalPCA as OneDal

    daalinit(1)  # it ignores the usual variables for the thread count
    pca = OneDal(n_components=k)
    for first in range(0, len(X), batch):
        rows = X[first : first + batch]
        pca.partial_fit(rows if rows.dtype.kind == "f" else rows.astype(np.float32))
    pca.finalize_fit()
    return np.ravel(pca.explained_variance_)


EXACT_PEERS: dict[str, Callable[[Array, int, int], Array]] = {
    "NumPy loop": numpy_loop,
    "scikit-learn": sklearn_batch,
    "faiss": faiss_matrix,
    "oneDAL": onedal,
}
