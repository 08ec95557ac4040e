"""Wrote the files beside it, with streampca 0.2.0. They are never written again."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import streampca
from scipy import sparse
from streampca import AdaptiveMonitor, IncrementalPCA, Monitor, WindowedPCA

FOLDER = Path(__file__).parent
STEPS = np.arange(900)[:, np.newaxis]
ROWS = np.sin(STEPS**2 * np.sqrt(np.arange(2, 14))) / np.arange(1, 13) + np.sin(STEPS / 40) * (
    np.arange(12) < 4
)
GAPPY = np.where(np.arange(12) == STEPS % 37, np.nan, ROWS)
THIN = sparse.csr_array((ROWS[:, 0] + 2, (STEPS[:, 0], STEPS[:, 0] ** 2 % 101)), shape=(900, 120))
TRUNCATING = {"extra_components": 3, "block_rows": 64}


def stepped(monitor, rows):
    for row in rows:
        monitor.step(row)
    return monitor


#: name: (the object after the first 500 rows, all the rows)
OBJECTS = {
    "exact.state": (lambda X: IncrementalPCA(3, standardize=True).partial_fit(X).decay(0.5), ROWS),
    "truncated.state": (lambda X: IncrementalPCA(2, **TRUNCATING).partial_fit(X), ROWS),
    "refined.state": (lambda X: IncrementalPCA(2, tolerance=1e-6, **TRUNCATING).fit(X), ROWS),
    "gaps.state": (
        lambda X: IncrementalPCA(2, missing="impute", half_life=300, solver="exact", block_rows=64).fit(X),
        GAPPY,
    ),
    "sparse.state": (lambda X: IncrementalPCA(2).partial_fit(X), THIN),
    "window.state": (lambda X: WindowedPCA(2, 90, 4).fit(X), ROWS),
    "frozen.model": (lambda X: IncrementalPCA(3).fit(X).truncated(2), ROWS),
    "trained.monitor": (Monitor.trained_on, GAPPY),
    "adaptive.monitor": (lambda X: stepped(AdaptiveMonitor(warmup=200, refresh=70), X), GAPPY),
}

if __name__ == "__main__":
    assert streampca.__version__ == "0.2.0"
    objects = {name: make(rows[:500]) for name, (make, rows) in OBJECTS.items()}
    for name, value in objects.items():
        value.save(FOLDER / name, {"rows": "500"})
    (FOLDER / "all.pickle").write_bytes(pickle.dumps(objects, protocol=4))

    np.savetxt(FOLDER / "rows.csv", ROWS[:120], "%.3f", ",")
    subprocess.run(
        [sys.argv[1], "fit", "rows.csv", "-k", "2", "--resume", "-o", "job.state"], cwd=FOLDER, check=True
    )
    subprocess.run(
        [
            sys.argv[1],
            "monitor",
            "--adaptive",
            "rows.csv",
            "--warmup",
            "100",
            "--state",
            "job.monitor",
            "-o",
            "/dev/null",
        ],
        cwd=FOLDER,
        check=True,
    )
