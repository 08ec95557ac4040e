"""`fit` of rows that are too wide for the exact solver, beside scikit-learn's randomized PCA."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import BUILD, Array, floats, in_cpp, in_turns, row, table, trial, true_variances
from peers import ours_whole, sklearn_randomized
from streampca import IncrementalPCA
from streams import STREAMS
from workloads import cell

#: (n, d, k)
SHAPES = [(8000, 8192, 64), (12_000, 10_000, 16), (6000, 16_384, 30), (3000, 32_768, 20)]


def start_table() -> None:
    header = "n × d", "k", "× the peer", "Passes", "C++", "Python", "Randomized `PCA`"
    table("Refined fits, µs a row (error)", *header)


def compare(X: Array, k: int) -> None:
    (n, d), truth = X.shape, true_variances(X, k)
    with in_cpp(X, k, n) as cpp:
        jobs = {
            "C++": partial(cpp, "fit_all", 2),
            "Python": partial(trial, 2, ours_whole, X, k, n),
            "peer": partial(trial, 2, sklearn_randomized, X, k, n),
        }
        *sides, peer = in_turns(jobs).values()
    speeds = " / ".join(f"{peer.seconds / side.seconds:.2f}" for side in sides)
    passes = IncrementalPCA(k).fit(X).n_passes_
    row(f"{n:,} × {d:,}", k, speeds, passes, *(cell(result, n, truth) for result in (*sides, peer)))


def fit_file(path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    # GNU time, since a child's own peak would include this process's.
    words = [BUILD / "src/cli/streampca", "fit", path, "-k", "20", "--tolerance", "0", "--max-passes", "3"]
    start = time.perf_counter()
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *words, "-q", "--force", "-o", path.with_suffix(".pca")],
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - start, int(result.stderr) / 1024


def run() -> None:
    start_table()
    for n, d, k in SHAPES:
        compare(floats(n, d), k)

    table("Three passes over a .npy file, d = 8192, k = 20", "Rows", "Seconds", "Peak MB")
    X = floats(8000, 8192)
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            np.save(path := Path(folder) / "rows.npy", np.tile(X, (copies, 1)))
            os.sync()
            row(f"{copies * len(X):,}", *min(fit_file(path) for _ in range(2)))

    table(
        "`fit` with `solver = truncated`", "Streams", "Passes", "Worst variance error", "Randomized `PCA`'s"
    )
    results = []
    for make in STREAMS:
        X, k = make()
        truth, pca = true_variances(X - X[0], k), IncrementalPCA(k, solver="truncated").fit(X)
        errors = (
            np.abs(found / truth - 1).max()
            for found in (pca.explained_variance_, sklearn_randomized(X, k, 0))
        )
        results.append((pca.n_passes_, *errors))
    for name, summary in (("Median", np.median), ("Worst", np.max)):
        passes, *errors = summary(results, axis=0)
        row(f"{name} of {len(STREAMS)}", int(passes), *(f"{error:.0e}" for error in errors))
