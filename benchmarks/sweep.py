"""Other shapes, layouts and options, from Python."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import ROOT, Array, in_cpp, in_turns, row, synthetic, table, trial, true_variances
from peers import numpy_loop, ours, sklearn_batch, sklearn_incremental

#: (n, d, k, batch, type, layout)
SHAPES = [
    (100, 4, 2, 100, "float64", "C"),
    (20_000, 12, 3, 1, "float64", "C"),
    (1_000_000, 8, 2, 65_536, "float32", "C"),
    (300_000, 30, 5, 200, "float32", "C"),
    (300_000, 100, 10, 1000, "float32", "C"),
    (200_000, 100, 10, 200_000, "float64", "F"),
    (300, 300, 299, 300, "float64", "C"),
    (60_000, 300, 5, 32, "float32", "C"),
    (60_000, 500, 20, 2000, "float32", "F"),
    (60_000, 500, 20, 2000, "int16", "C"),
    (3000, 1000, 10, 3000, "float32", "C"),
    (40_000, 1024, 256, 4096, "float32", "C"),
    (20_000, 2500, 30, 1000, "float32", "C"),
]


def with_gaps(X: Array) -> Array:
    return np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X)


def ill_conditioned(X: Array) -> Array:
    return synthetic(*X.shape, power=8.0, noise=1e-12)


#: name: (what is done to the data, options)
VARIANTS: dict[str, tuple[Callable[[Array], Array], dict[str, Any]]] = {
    "default": (np.asarray, {}),
    "truncated": (np.asarray, {"solver": "truncated"}),
    "standardize": (np.asarray, {"standardize": True}),
    "half_life": (np.asarray, {"half_life": 1000}),
    "ill-conditioned": (ill_conditioned, {}),
    "impute, 5% gaps": (with_gaps, {"missing": "impute"}),
}


def compare_shape(n: int, d: int, k: int, batch: int, dtype: str, layout: str) -> None:
    X = np.array(synthetic(n, d, seed=d) * (300 if dtype == "int16" else 1), dtype, order=layout)
    truth = true_variances(X, k)
    fits = {"streampca": ours, "NumPy loop": numpy_loop, "scikit-learn": sklearn_batch}
    results = in_turns({name: partial(trial, 1, fit, X, k, batch) for name, fit in fits.items()}, rounds=3)
    own = results.pop("streampca")
    name, peer = min(results.items(), key=lambda item: item[1].seconds)
    errors = f"{own.error(truth):.0e}, {peer.error(truth):.0e}"
    row(f"{n:,} × {d}", k, f"{batch:,}", f"{dtype}, {layout}", peer.seconds / own.seconds, name, errors)


def against_incremental(fit: Callable[[], Any], X: Array, k: int, batch: int) -> float:
    """scikit-learn has none of the options, and gets zeros in place of gaps."""
    peer = partial(trial, 1, sklearn_incremental, np.nan_to_num(X), k, batch)
    own, other = in_turns({"own": fit, "peer": peer}).values()
    return other.seconds / own.seconds


def run() -> None:
    table("Other shapes", "n × d", "k", "Batch", "Type, order", "× the peer", "Faster peer", "Errors")
    for shape in SHAPES:
        compare_shape(*shape)

    cases = [(synthetic(30_000, 90, seed=90), 12, 200), (synthetic(6000, 1500, seed=1500), 25, 200)]
    table("Options, × `IncrementalPCA`", "Variant", "30,000 × 90, k = 12", "6000 × 1500, k = 25")
    for name, (change, options) in VARIANTS.items():
        fit, changed = partial(ours, **options), [(change(X), k, batch) for X, k, batch in cases]
        row(name, *(against_incremental(partial(trial, 1, fit, *case), *case) for case in changed))
    eigen_only = []
    for case in cases:
        with in_cpp(*case, ROOT / "build/eigen-only") as cpp:
            eigen_only.append(against_incremental(partial(cpp, "fit"), *case))
    row("Eigen only (C++)", *eigen_only)

    table("`impute` with 5% gaps on wide rows", "n × d", "k", "Solver", "× `IncrementalPCA`")
    for n, d, k, batch, solver in (
        (6000, 1500, 25, 200, "truncated"),
        (6000, 8192, 20, 100, "automatic"),
        (3000, 32_768, 20, 100, "automatic"),
    ):
        case = with_gaps(synthetic(n, d, seed=d)), k, batch
        fit = partial(trial, 1, partial(ours, missing="impute", solver=solver), *case)
        row(f"{n} × {d:,}", k, solver, against_incremental(fit, *case))
