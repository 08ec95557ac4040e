"""Other shapes, layouts and options, beside scikit-learn on the same batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import ROOT, Array, best_of, in_cpp, row, stream, synthetic, table
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA

#: (n, d, k, batch)
SHAPES = [
    (100, 4, 2, 100),
    (3000, 4, 1, 1),
    (1_048_576, 4, 2, 65_536),
    (262_144, 32, None, 65_536),
    (2000, 200, 1, 1),
    (20_000, 200, None, 1000),
    (300, 300, None, 300),
    (20_000, 300, 1, 16),
    (65_536, 300, 5, 65_536),
    (6000, 1000, None, 2000),
    (6144, 2048, 512, 1024),
    (4096, 10_000, 512, 512),
    (400, 20_000, None, 400),
    (1000, 20_000, 1, 1),
    (1200, 20_000, 5, 8),
    (300, 262_144, 10, 20),
]


def with_gaps(X: Array) -> Array:
    return np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X)


def ill_conditioned(X: Array) -> Array:
    return synthetic(*X.shape, power=8.0, noise=1e-12)


#: name: (what is done to the data, options)
VARIANTS: dict[str, tuple[Callable[[Array], Array], dict[str, Any]]] = {
    "default": (np.asarray, {}),
    "float32": (lambda X: X.astype(np.float32), {}),
    "column-major": (np.asfortranarray, {}),
    "standardize": (np.asarray, {"standardize": True}),
    "half_life": (np.asarray, {"half_life": 1000}),
    "ill-conditioned": (ill_conditioned, {}),
    "impute, 5% gaps": (with_gaps, {"missing": "impute"}),
}


def speedup(X: Array, k: int | None, batch: int, **options: Any) -> float:
    """scikit-learn has none of the options, and gets zeros in place of gaps."""
    repeats = 3 if X.size < 1e6 else 1
    peer = best_of(repeats, stream, partial(Sklearn, k), np.nan_to_num(X), batch)
    return peer / best_of(repeats + 1, stream, partial(IncrementalPCA, k, **options), X, batch)


def run() -> None:
    table("Other shapes, from Python", "n", "d", "k", "Batch", "× scikit-learn")
    for n, d, k, batch in SHAPES:
        row(n, d, k or "unset", batch, speedup(synthetic(n, d, seed=d), k, batch))
    row(300, 300, "unset", "300, ill-conditioned", speedup(ill_conditioned(np.empty((300, 300))), None, 300))

    cases = [
        (synthetic(n, d, seed=d), k, batch)
        for n, d, k, batch in ((30_000, 90, 12, 200), (6000, 1500, 25, 200))
    ]
    table("Other input and options, × scikit-learn", "Variant", "30,000 × 90, k = 12", "6000 × 1500, k = 25")
    for name, (change, options) in VARIANTS.items():
        row(name, *(speedup(change(X), k, batch, **options) for X, k, batch in cases))
    eigen_only = []
    for X, k, batch in cases:
        with in_cpp(X, k, batch, ROOT / "build/eigen-only") as cpp:
            eigen_only.append(best_of(1, stream, partial(Sklearn, k), X, batch) / cpp("fit")[0])
    row("Eigen only (C++)", *eigen_only)

    table("Time against size, k = 10", "n", "d", "ns an entry")
    for n, d in ((4096, 1000), (40_960, 1000), (4096, 10_000), (2048, 50_000)):
        row(n, d, 1e9 * best_of(2, stream, partial(IncrementalPCA, 10), synthetic(n, d), 256) / n / d)
