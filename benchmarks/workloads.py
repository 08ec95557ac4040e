"""The headline workloads, beside the fastest thing that a user could pick instead."""

from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from common import (
    ROOT,
    Array,
    Trial,
    best_of,
    fashion_mnist,
    floats,
    in_cpp,
    in_turns,
    row,
    synthetic,
    table,
    trial,
    true_variances,
)
from peers import EXACT_PEERS, ours, sklearn_incremental
from sklearn.decomposition import PCA
from streampca import IncrementalPCA

BATCH = 4096

#: name: (data, k)
EXACT: dict[str, tuple[Callable[[], Array], int]] = {
    "double, 52": (partial(synthetic, 1_000_000, 52), 10),
    "float, 52": (partial(floats, 1_000_000, 52), 10),
    "bytes, 784": (partial(fashion_mnist, np.uint8), 50),
    "float, 784": (lambda: fashion_mnist(np.float32) / 255, 50),
    "float, 384": (partial(floats, 100_000, 384), 32),
    "float, 768": (partial(floats, 100_000, 768), 64),
    "float, 1536": (partial(floats, 50_000, 1536), 50),
    "float, 4096": (partial(floats, 20_000, 4096), 64),
    "double, 768": (partial(synthetic, 100_000, 768), 64),
}

#: name: (data, k, batch)
TRUNCATED: dict[str, tuple[Callable[[], Array], int, int]] = {
    "float, 8192": (partial(floats, 8000, 8192), 64, 512),
    "float, 32,768": (partial(floats, 3000, 32_768), 20, 100),
    "double, 32,768": (partial(synthetic, 3000, 32_768), 20, 100),
}


def cell(result: Trial | None, rows: int, truth: Array) -> str:
    return f"{1e6 * result.seconds / rows:.3g} ({result.error(truth):.0e})" if result else "n/a"


def start_table(title: str) -> None:
    table(f"{title}, µs a row (error)", "Input, d", "× the fastest peer", "C++", "Python", *EXACT_PEERS)


def fit_exactly(name: str, make: Callable[[], Array], k: int) -> dict[str, tuple[float, float]]:
    """Prints the workload's rows, and returns their speeds from C++ and Python."""
    X = make()
    d, truth = X.shape[1], true_variances(X, k)
    # faiss finds all eigenvectors by QR iteration, which takes minutes at the largest size.
    peers = {peer: fit for peer, fit in EXACT_PEERS.items() if peer != "faiss" or d <= 2048}
    precisions = {name: "automatic"} | ({f"{name}, single": "single"} if name == "double, 768" else {})
    jobs = {peer: partial(trial, 2, fit, X, k, BATCH) for peer, fit in peers.items()}
    with in_cpp(X, k, BATCH) as cpp:
        for label, precision in precisions.items():
            jobs[f"C++ {label}"] = partial(cpp, "fit", 2, precision=precision)
            jobs[f"Python {label}"] = partial(trial, 2, partial(ours, precision=precision), X, k, BATCH)
        results = in_turns(jobs, rounds=2 if d < 1024 else 1)
    fastest = min(results[peer].seconds for peer in peers)
    speeds = {}
    for label in precisions:
        sides = results[f"C++ {label}"], results[f"Python {label}"]
        speeds[label] = fastest / sides[0].seconds, fastest / sides[1].seconds
        cells = (cell(result, len(X), truth) for result in (*sides, *map(results.get, EXACT_PEERS)))
        row(label, "{:.2f} / {:.2f}".format(*speeds[label]), *cells)
    return speeds


def fit_truncated(name: str, make: Callable[[], Array], k: int, batch: int) -> None:
    X = make()
    truth = true_variances(X, k)
    with in_cpp(X, k, batch) as cpp:
        jobs = {
            "C++": partial(cpp, "fit", 2),
            "Python": partial(trial, 2, ours, X, k, batch),
            "peer": partial(trial, 2, sklearn_incremental, X, k, batch),
        }
        *sides, peer = in_turns(jobs, rounds=1).values()
    speeds = " / ".join(f"{peer.seconds / side.seconds:.3g}" for side in sides)
    row(name, speeds, *(cell(result, len(X), truth) for result in (*sides, peer)))


def transform_and_share(name: str, X: Array, k: int) -> None:
    peer = PCA(k, svd_solver="randomized", random_state=0).fit(X[:500])
    python = IncrementalPCA(k).fit(X[:500])
    with in_cpp(X, k, BATCH) as cpp:
        times = cpp("transform", 5).seconds, best_of(5, python.transform, X)
        peer_time = best_of(5, peer.transform, X)
        gains = []
        for solver in ("automatic", "truncated"):
            one, two = in_turns({str(n): partial(cpp, "fit", 2, solver, threads=n) for n in (1, 2)}).values()
            gains.append(one.seconds / two.seconds)
    row(name, " / ".join(f"{peer_time / time:.2f}" for time in times), *gains)


def chart(speeds: dict[str, tuple[float, float]]) -> None:
    figure, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for side, label in enumerate(("C++", "Python")):
        places = np.arange(len(speeds)) + 0.4 * side - 0.2
        bars = ax.barh(places, [pair[side] for pair in speeds.values()], 0.4, label=label)
        ax.bar_label(bars, fmt="%.1f×", fontsize=8, padding=2)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set_yticks(range(len(speeds)), list(speeds))
    ax.invert_yaxis()
    ax.set_xlabel("speed, the fastest peer = 1")
    ax.margins(x=0.08)
    ax.legend()
    figure.savefig(ROOT / "docs/images/speed.png", dpi=110)


def run() -> None:
    start_table("Fitting")
    speeds = {}
    for name, workload in EXACT.items():
        speeds |= fit_exactly(name, *workload)
    chart(speeds)

    table("Wider rows, µs a row (error)", "Input, d", "× the peer", "C++", "Python", "`IncrementalPCA`")
    for name, wide in TRUNCATED.items():
        fit_truncated(name, *wide)

    header = "`transform`, × scikit-learn", "Two threads, default", "Two threads, truncated"
    table("Transforming, and a second thread", "Input, d", *header)
    for name in ("double, 52", "float, 52", "float, 384", "float, 768", "float, 4096"):
        make, k = EXACT[name]
        transform_and_share(name, make(), k)
