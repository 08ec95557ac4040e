"""A model after every batch, windows, and video."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from common import Array, best_of, in_cpp, row, stream, synthetic, table
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA, WindowedPCA

WARM_ROWS = 8192


def per_batch(pca: Any, X: Array, batch: int) -> float:
    """Milliseconds to learn a batch and read the components."""
    start = time.perf_counter()
    stream(lambda: pca, X, batch, read_each=True)
    return 1e3 * (time.perf_counter() - start) / -(-len(X) // batch)


def reading_each() -> None:
    table(
        f"Learning and reading after every batch, once {WARM_ROWS} rows are in",
        "d",
        "k",
        "Batch",
        "scikit-learn, ms",
        "Truncated, ×",
        "Default, ×",
    )
    shapes = [
        (52, 10, 1),
        (384, 5, 1),
        (784, 50, 1),
        (4096, 64, 1),
        (52, 10, 32),
        (384, 5, 32),
        (784, 50, 32),
        (4096, 64, 32),
        (52, 10, 256),
        (768, 50, 256),
        (1536, 32, 256),
        (2048, 10, 256),
        (4096, 10, 256),
        (4096, 64, 256),
    ]
    for d, k, batch in shapes:
        X = synthetic(WARM_ROWS + 1024, d)
        warm, rest = X[:WARM_ROWS], X[WARM_ROWS:]
        # Ours go through a whole block, but for the exact solver's slow reads of small batches.
        few = rest[: 16 * batch]
        peer = min(per_batch(Sklearn(k).partial_fit(warm[:256]), few, batch) for _ in range(2))
        truncated, default = (
            min(per_batch(IncrementalPCA(k, solver=solver).partial_fit(warm), rows, batch) for _ in range(2))
            for solver, rows in (("truncated", rest), ("automatic", few))
        )
        row(d, k, batch, peer, peer / truncated, peer / default)


def reading_from_the_start() -> None:
    header = "n × d", "k", "Batch", "scikit-learn, ms", "Truncated, ×"
    table("The same from the first row", *header)
    for n, d, k, batch in ((20_000, 4096, 64, 512), (3000, 32_768, 20, 100)):
        X, batches = synthetic(n, d), -(-n // batch)
        with in_cpp(X, k, batch) as cpp:
            ours = 1e3 * cpp("read_each", 1, "truncated").seconds / batches
        python, peer = (
            per_batch(pca, X, batch) for pca in (IncrementalPCA(k, solver="truncated"), Sklearn(k))
        )
        row(f"{n:,} × {d:,}", k, batch, peer, f"{peer / ours:.2f} / {peer / python:.2f}")


def ingestion(make: Callable[[], Any], X: Array) -> float:
    def job() -> None:
        pca = make()
        for first in range(0, len(X), 500):
            pca.partial_fit(X[first : first + 500])

    return best_of(3, job)


def windows() -> None:
    table(
        "Windows",
        "Rows",
        "Window",
        "Panes",
        "Ingestion, × a plain estimator's",
        "First read, ms",
        "Later reads, ms",
        "A plain estimator's, ms",
    )
    for d, dtype, solver, n in (
        (52, float, "exact", 800_000),
        (384, float, "exact", 300_000),
        (384, "f4", "exact", 300_000),
        (384, float, "truncated", 300_000),
    ):
        X = synthetic(n, d).astype(dtype)
        plain = partial(IncrementalPCA, 10, solver=solver)
        plain_time, plain_read = ingestion(plain, X), per_batch(plain().partial_fit(X), X[:2000], 100)
        for window, panes in ((3600, 32), (100_000, 8), (100_000, 32), (100_000, 256)):
            make = partial(WindowedPCA, 10, window, panes, solver=solver)
            pca = make().partial_fit(X)
            first, later = per_batch(pca, X[:1], 1), per_batch(pca, X[:2000], 100)
            row(
                f"d = {d}, {X.dtype}, {solver}",
                window,
                panes,
                ingestion(make, X) / plain_time,
                first,
                later,
                plain_read,
            )


def video() -> None:
    table(
        "Rank-one updates of 160 × 120 frames, k = 5, each followed by a read",
        "streampca, ms",
        "Bare Brand update in Eigen, ms",
        "×",
    )
    with in_cpp(synthetic(600, 19_200), 5, 1) as cpp:
        ours, (bare,) = cpp("video", 3)
    row(1e3 * ours / 600, 1e3 * bare / 600, ours / bare)


def run() -> None:
    reading_each()
    reading_from_the_start()
    windows()
    video()
