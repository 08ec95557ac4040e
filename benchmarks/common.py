"""Data, timing and tables for the benchmarks."""

import gzip
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

Array = NDArray[Any]
ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/release"


def synthetic(n: int, d: int, power: float = 0.75, noise: float = 0.01, seed: int = 0) -> Array:
    """Up to 400 directions with deviations j^-power, plus noise and an offset."""
    rng, rank = np.random.default_rng(seed), min(d, 400)
    directions = np.linalg.qr(rng.standard_normal((d, rank)))[0].T
    X = (rng.standard_normal((n, rank)) * np.arange(1, rank + 1) ** -power) @ directions
    X += noise * rng.standard_normal((n, d)) + rng.uniform(-5, 5, d)
    return X


def floats(n: int, d: int) -> Array:
    return synthetic(n, d).astype(np.float32)


def fashion_mnist(dtype: type = float) -> Array:
    with gzip.open("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784).astype(dtype)


def true_variances(X: Array, k: int) -> Array:
    """Of the batch SVD, by way of the smaller Gram matrix in double precision."""
    Z = X.astype(float)
    Z -= Z.mean(axis=0)
    gram = Z.T @ Z if len(Z) > Z.shape[1] else Z @ Z.T
    return linalg.eigvalsh(gram, subset_by_index=(len(gram) - k, len(gram) - 1))[::-1] / (len(Z) - 1)


class Trial(NamedTuple):
    seconds: float
    #: The variances of a fit, or what else a job prints after its time.
    values: Array

    def error(self, truth: Array) -> float:
        return float(np.abs(self.values / truth - 1).max())


def trial(tries: int, job: Callable[..., Array], *arguments: object) -> Trial:
    results = []
    return Trial(best_of(tries, lambda: results.append(job(*arguments))), results[-1])


def in_turns(jobs: dict[str, Callable[[], Trial]], rounds: int = 2) -> dict[str, Trial]:
    """Each job's best. Taking turns spreads a slow spell of the machine over all of them."""
    trials = [{name: job() for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min((each[name] for each in trials), key=lambda t: t.seconds) for name in jobs}


def best_of(repeats: int, work: Callable[..., object], *arguments: object) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def stream(make: Callable[[], Any], X: Array, batch: int, read_each: bool = False) -> Any:
    """The whole job: every batch, then one read of the model."""
    pca = make()
    for first in range(0, len(X), batch):
        pca.partial_fit(X[first : first + batch])
        if read_each or first + batch >= len(X):
            assert pca.components_ is not None
    return pca


def output_of(*command: object, threads: int = 1, **variables: str) -> str:
    environment = {
        **os.environ,
        "OPENBLAS_NUM_THREADS": str(threads),
        "OMP_NUM_THREADS": str(threads),
        **variables,
    }
    return subprocess.check_output([str(word) for word in command], env=environment, text=True)


@contextmanager
def in_cpp(X: Array, k: int, batch: int, build: Path = BUILD) -> Iterator[Callable[..., Trial]]:
    """Gives a function that runs one of bench.cpp's jobs on X."""
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(path := Path(folder) / "rows")
        os.sync()

        def run(
            job: str,
            tries: int = 1,
            solver: str = "automatic",
            precision: str = "automatic",
            threads: int = 1,
        ) -> Trial:
            words = (job, tries, path, X.dtype, X.shape[1], k, batch, solver, precision)
            first, *rest = map(float, output_of(build / "benchmarks/bench", *words, threads=threads).split())
            return Trial(first, np.array(rest))

        yield run


def row(*cells: object) -> None:
    print(
        "| "
        + " | ".join(
            f"{c:,.0f}"
            if isinstance(c, float) and c >= 1000
            else f"{c:.3g}"
            if isinstance(c, float)
            else str(c)
            for c in cells
        )
        + " |",
        flush=True,
    )


def table(title: str, *header: str) -> None:
    print(f"\n### {title}\n")
    row(*header)
    print("|---" * len(header) + "|")
