"""The headline workloads, beside scikit-learn and oneDAL."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from common import ROOT, Array, best_of, fashion_mnist, in_cpp, row, stream, synthetic, table
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA
from threadpoolctl import threadpool_limits

#: name: (data, k, batch)
WORKLOADS: dict[str, tuple[Callable[[], Array], int, int]] = {
    "sensor": (partial(synthetic, 400_000, 52), 10, 64),
    "images": (fashion_mnist, 50, 256),
    "images / 255": (lambda: fashion_mnist() / 255, 50, 256),
    "embeddings": (partial(synthetic, 20_000, 4096), 64, 512),
    "wide": (partial(synthetic, 3000, 32_768), 20, 100),
}


def onedal(X: Array, k: int, batch: int) -> None:
    from daal4py import daalinit
    from onedal.decomposition import IncrementalPCA as OneDal

    daalinit(1)  # it ignores the usual variables for the thread count
    pca = OneDal(n_components=k)
    for first in range(0, len(X), batch):
        pca.partial_fit(X[first : first + batch])
    pca.finalize_fit()


def measure(name: str) -> dict[str, float]:
    """Microseconds a row, and the flops a row of the main matrix products."""
    make, k, batch = WORKLOADS[name]
    X = make()
    d, ours, peer = X.shape[1], partial(IncrementalPCA, k), partial(Sklearn, k)
    exact = d <= max(256, 16 * k)
    with in_cpp(X, k, batch) as cpp:
        jobs: dict[str, Callable[[], float]] = {
            "sklearn": partial(best_of, 1, stream, peer, X, batch),
            "cpp": lambda: cpp("fit")[0],
            "python": partial(best_of, 3, stream, ours, X, batch),
            "two threads": lambda: cpp("fit", threads=2)[0],
            "cpp read": lambda: cpp("read_each")[0],
            "python read": partial(best_of, 1, stream, ours, X, batch, True),
            "sklearn transform": partial(best_of, 3, stream(peer, X[: 2 * batch], batch).transform, X),
            "cpp transform": lambda: cpp("transform")[0],
            "python transform": partial(best_of, 3, stream(ours, X, batch).transform, X),
        }
        if d <= 4096:
            jobs["onedal"] = partial(best_of, 1, onedal, X, k, batch)
        if name == "images":
            jobs["cpp truncated"] = lambda: cpp("read_each", "truncated")[0]
            jobs["python truncated"] = partial(
                best_of, 1, stream, partial(ours, solver="truncated"), X, batch, True
            )
        # Taking turns spreads a slow spell of the machine over all the jobs.
        rounds = [{key: job() for key, job in jobs.items()} for _ in range(2)]
    times = {key: 1e6 * min(seconds[key] for seconds in rounds) / len(X) for key in jobs}
    return defaultdict(lambda: np.nan, times, flops=d * d if exact else 4 * max(2 * k, k + 22) * d)


def dgemm_rate(threads: int) -> float:
    """Flops a microsecond."""
    square = np.ones((1500, 1500))
    with threadpool_limits(threads):
        return 2 * 1500**3 / best_of(10, np.matmul, square, square.copy()) / 1e6


def chart(results: dict[str, dict[str, float]]) -> None:
    figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
    for place, (key, label) in enumerate(
        (("onedal", "oneDAL"), ("cpp", "streampca, C++"), ("python", "streampca, Python"))
    ):
        speedups = [times["sklearn"] / times[key] for times in results.values()]
        bars = ax.bar(np.arange(len(results)) + 0.27 * (place - 1), speedups, 0.27, label=label)
        ax.bar_label(bars, fmt="%.3g×", fontsize=8)
    ax.set_xticks(range(len(results)), list(results))
    ax.set_ylabel("speed, scikit-learn = 1")
    ax.margins(y=0.1)
    ax.legend()
    figure.savefig(ROOT / "docs/images/speed.png", dpi=110)


def run() -> None:
    peak, two_threads = dgemm_rate(1), dgemm_rate(2)
    results = {name: measure(name) for name in WORKLOADS}

    def ratios(times: dict[str, float], peer: str, suffix: str = "") -> str:
        pair = [times[peer] / times[side + suffix] for side in ("cpp", "python")]
        return "n/a" if np.isnan(pair[0]) else f"{pair[0]:.3g} / {pair[1]:.3g}"

    table(
        "Fitting",
        "Workload",
        "µs a row",
        "scikit-learn, µs",
        "× scikit-learn",
        "× oneDAL",
        f"Share of dgemm ({peak / 1e3:.0f} GFLOP/s)",
        f"Two threads, × (dgemm {two_threads / peak:.2f})",
    )
    for name, t in results.items():
        row(
            name,
            f"{t['cpp']:.3g} / {t['python']:.3g}",
            t["sklearn"],
            ratios(t, "sklearn"),
            ratios(t, "onedal"),
            f"{t['flops'] / t['cpp'] / peak:.0%}",
            t["cpp"] / t["two threads"],
        )
    table(
        "Reading and transforming, × scikit-learn",
        "Workload",
        "Model read after every batch",
        "The same, truncated solver",
        "Batch transform",
    )
    for name, t in results.items():
        row(
            name,
            ratios(t, "sklearn", " read"),
            ratios(t, "sklearn", " truncated"),
            ratios(t, "sklearn transform", " transform"),
        )
    chart(results)
