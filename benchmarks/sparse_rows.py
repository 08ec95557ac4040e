"""Sparse rows, beside scikit-learn's sparse solvers and gensim's one-pass LSI."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import sparse_data
from common import Array, best_of, in_turns, row, synthetic, table, trial
from gensim.matutils import Sparse2Corpus
from gensim.models import LsiModel
from peers import ours_whole
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn.decomposition import PCA, TruncatedSVD
from streampca import IncrementalPCA

BATCH = 2000


def one_pass(batches: list[Array], k: int) -> Array:
    pca = IncrementalPCA(k)
    for batch in batches:
        pca.partial_fit(batch)
    return pca.explained_variance_


def gensim_lsi(X: Array, k: int) -> Array:
    corpus = Sparse2Corpus(X, documents_columns=False)
    words = {j: str(j) for j in range(X.shape[1])}
    return LsiModel(corpus, k, words, onepass=True, dtype=X.dtype.type, random_seed=0).projection.s ** 2


def compare(name: str, X: Array, k: int) -> None:
    batches = [X[first : first + BATCH] for first in range(0, X.shape[0], BATCH)]
    arpack = PCA(k, svd_solver="arpack", random_state=0)
    jobs = {
        "`fit`": lambda: ours_whole(X, k, 0),
        "`partial_fit`": lambda: one_pass(batches, k),
        "`PCA`, ARPACK": lambda: arpack.fit(X).explained_variance_,
        "`TruncatedSVD`": lambda: TruncatedSVD(k, random_state=0).fit(X).singular_values_ ** 2,
    }
    results = in_turns({job: partial(trial, 1, work) for job, work in jobs.items()})
    results["gensim"] = trial(1, gensim_lsi, X, k)
    # The last two do not centre, so their truth is that of the raw rows.
    centred, raw = arpack.explained_variance_, np.sort(svds(X, k, return_singular_vectors=False))[::-1] ** 2
    peer = min(results[job].seconds for job in ("`PCA`, ARPACK", "`TruncatedSVD`"))
    for (job, result), truth in zip(results.items(), (centred, centred, centred, raw, raw), strict=True):
        row(name, job, result.seconds, peer / result.seconds, f"{result.error(truth):.0e}")
    own, other = (best_of(3, model.transform, X) for model in (IncrementalPCA(k).fit(X), arpack))
    row(name, "`transform`", own, other / own, "")


FIT_HASHED = """
import re, sys, time, scipy.sparse, streampca
X = scipy.sparse.load_npz(sys.argv[1])
start = time.perf_counter()
streampca.IncrementalPCA(100).fit(X).components_
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def fit_hashed(n: int) -> None:
    """In a process of its own, for its peak memory."""
    X = sparse_data.hashed_text(n)
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(path := Path(folder) / "rows.npz", X, compressed=False)
        seconds, kilobytes = map(
            float, subprocess.check_output([sys.executable, "-c", FIT_HASHED, path]).split()
        )
    row(f"{n:,}", f"{X.nnz:,}", f"{len(np.unique(X.indices)):,}", seconds, kilobytes / 2**20)


DENSITIES = (1e-4, 0.01, 0.05, 0.2, 0.5, 0.9, 1)


def against_dense(n: int, d: int, k: int) -> None:
    values = synthetic(n, d).astype(np.float32)
    values -= values.mean(axis=0)
    chances = np.random.default_rng(1).random((n, d))
    cells = []
    for density in DENSITIES:
        dense = np.where(chances < density, values, 0)
        model = IncrementalPCA(k).fit(dense[:1000])
        times = [
            [best_of(2, job, X) for job in (lambda X: ours_whole(X, k, 0), model.transform)]
            for X in (sparse.csr_array(dense), dense)
        ]
        cells.append("{:.2f} / {:.2f}".format(*np.divide(*times)))
    row(d, *cells)


def run() -> None:
    table("Sparse rows", "Workload", "Job", "Seconds", "× the faster of scikit-learn's", "Error")
    compare("Text", sparse_data.text(), 100)
    compare("Counts", sparse_data.counts(), 50)

    table("Hashed text, d = 2²⁰, k = 100", "Rows", "Non-zeros", "Features seen", "Seconds", "Peak GB")
    for n in (50_000, 500_000):
        fit_hashed(n)

    table(
        "Time of `fit` / `transform`, sparse over dense",
        "d",
        *(f"{100 * density:g}%" for density in DENSITIES),
    )
    for shape in ((200_000, 50, 10), (40_000, 500, 20), (10_000, 2000, 20), (4000, 8192, 20)):
        against_dense(*shape)
