"""The four headline workloads, beside scikit-learn and oneDAL."""

from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from common import ROOT, Array, best_of, fashion_mnist, in_cpp, row, stream, synthetic, table
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA

#: name: (data, k, batch)
WORKLOADS: dict[str, tuple[Callable[[], Array], int, int]] = {
    "sensor": (partial(synthetic, 400_000, 52), 10, 64),
    "images": (fashion_mnist, 50, 256),
    "embeddings": (partial(synthetic, 20_000, 4096), 64, 512),
    "wide": (partial(synthetic, 3000, 32_768), 20, 100),
}


def onedal(X: Array, k: int, batch: int) -> None:
    from onedal.decomposition import IncrementalPCA as OneDal

    pca = OneDal(n_components=k)
    for first in range(0, len(X), batch):
        pca.partial_fit(X[first : first + batch])
    pca.finalize_fit()


def measure(name: str) -> dict[str, float]:
    """Microseconds a row, and the flops a row of the main matrix products."""
    make, k, batch = WORKLOADS[name]
    X = make()
    d, ours, peer = X.shape[1], partial(IncrementalPCA, k), partial(Sklearn, k)
    truncating = partial(ours, solver="truncated")
    with in_cpp(X, k, batch) as cpp:
        times = {
            "sklearn": best_of(1, stream, peer, X, batch),
            "cpp": cpp("fit")[0],
            "python": best_of(3, stream, ours, X, batch),
            "onedal": best_of(2 if d < 1000 else 1, onedal, X, k, batch) if d <= 4096 else np.nan,
            "two threads": cpp("fit", threads=2)[0],
            "cpp read": cpp("read_each")[0],
            "python read": best_of(1, stream, ours, X, batch, True),
            "cpp truncated": cpp("read_each", "truncated")[0] if name == "images" else np.nan,
            "python truncated": best_of(1, stream, truncating, X, batch, True)
            if name == "images"
            else np.nan,
            "sklearn transform": best_of(3, stream(peer, X[: 2 * batch], batch).transform, X),
            "cpp transform": cpp("transform")[0],
            "python transform": best_of(3, stream(ours, X, batch).transform, X),
        }
    flops = d * d if d <= max(256, 16 * k) else 4 * max(2 * k, k + 22) * d
    return {"flops": flops} | {key: 1e6 * value / len(X) for key, value in times.items()}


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
    square = np.ones((1500, 1500))
    peak = 2 * 1500**3 / best_of(5, np.matmul, square, square.copy()) / 1e6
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
        "Two threads, ×",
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
