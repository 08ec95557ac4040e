"""What each of the truncated solver's heuristics earns: the excess residual without it, over that with it."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from accuracy import NEGLIGIBLE_EXCESS, batch_svd, excess_residual
from common import BUILD, Array, output_of, row, table
from scipy.stats import gmean
from streams import STREAMS, random_phases


def gains(X: Array, k: int) -> dict[str, float]:
    factor, truth = batch_svd(X)
    with tempfile.TemporaryDirectory() as folder:
        X.astype(float).tofile(path := Path(folder) / "rows")
        lines = output_of(BUILD / "benchmarks/heuristics", path, X.shape[1], k).splitlines()
    excess = {}
    for name, *numbers in map(str.split, lines):
        components = np.array(numbers[k:], float).reshape(k, -1)
        excess[name] = max(excess_residual(factor, truth, components), NEGLIGIBLE_EXCESS)
    with_all = excess.pop("all")
    return {name: without / with_all for name, without in excess.items()}


def run() -> None:
    named: dict[str, dict[str, float]] = defaultdict(dict)
    for make in STREAMS:
        for heuristic, gain in gains(*make()).items():
            named[heuristic][make.__name__] = gain
    random = [gains(*random_phases(seed)) for seed in range(40)]
    table("Heuristics", "Switch", "Named streams", "Random streams", "Most on a named stream", "Which")
    for heuristic, by_stream in named.items():
        best = max(by_stream, key=by_stream.__getitem__)
        means = gmean(list(by_stream.values())), gmean([each[heuristic] for each in random])
        row(f"`{heuristic}`", *means, by_stream[best], best)
