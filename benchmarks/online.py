"""One row at a time, and checkpoints."""

from collections.abc import Callable
from functools import partial

import numpy as np
from common import Array, best_of, in_cpp, row, stream, synthetic, table
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import AdaptiveMonitor, IncrementalPCA, Monitor


def per_row(call: Callable[[Array], object], X: Array) -> float:
    rows = list(X[:, None])
    return 1e6 * best_of(3, lambda: [call(one) for one in rows]) / len(rows)


def paced() -> None:
    table("`step` in C++ at 1 kHz, in µs", "d", "Median", "99.99th percentile", "× the median", "Worst")
    for d in (52, 200, 1000):
        X = synthetic(30_500, d)
        X[np.arange(0, len(X), 50), np.arange(0, len(X), 50) % d] = np.nan
        with in_cpp(X, 10, 1) as cpp:
            median, (rare, worst) = cpp("paced")
        row(d, 1e6 * median, 1e6 * rare, rare / median, 1e6 * worst)


def run() -> None:
    X = synthetic(100_000, 52)
    ours, peer = (stream(partial(kind, 10), X[:1000], 100) for kind in (IncrementalPCA, Sklearn))
    peer_fit, peer_transform = per_row(peer.partial_fit, X[:1000]), per_row(peer.transform, X[:1000])
    trained = Monitor.trained_on(X[:1000])
    with in_cpp(X, 10, 1) as cpp:
        step = 1e6 * cpp("step").seconds
    table("One row at a time, d = 52, k = 10", "Call", "µs", "× scikit-learn")
    for name, ours_time, peer_time in (
        ("Python `partial_fit`", per_row(ours.partial_fit, X), peer_fit),
        ("Python `transform`", per_row(ours.transform, X), peer_transform),
        (
            "Python `check` of a trained monitor, against `transform`",
            per_row(trained.check, X),
            peer_transform,
        ),
        ("Python `step`, against both", per_row(AdaptiveMonitor().step, X), peer_fit + peer_transform),
        ("C++ `step`, against both", step, peer_fit + peer_transform),
    ):
        row(name, ours_time, peer_time / ours_time)

    paced()

    table("Reading the model", "d", "k", "ms", "In blocks")
    for d, k in ((52, 10), (784, 50), (4096, 64)):
        X, block = synthetic(8192, d), 1024 if d > 256 else 192
        pca = stream(partial(IncrementalPCA, k), X, 4096)
        adding = best_of(3, pca.partial_fit, X[: 4 * block]) / 4
        reading = best_of(3, lambda one, pca=pca: pca.partial_fit(one).components_, X[:1])
        row(d, k, 1e3 * reading, reading / adding)

    table("Saving", "d", "k", "MB", "ms", "× a plain write and fsync")
    for d, k in ((52, 10), (784, 50), (4096, 64)):
        with in_cpp(synthetic(4500, d), k, 256) as cpp:
            saving, (plain, size) = cpp("save")
        row(d, k, size / 1e6, 1e3 * saving, saving / plain)
