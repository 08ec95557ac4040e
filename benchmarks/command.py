"""The command line, beside pandas with scikit-learn."""

import os
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from common import BUILD, best_of, output_of, row, stream, synthetic, table
from sklearn.decomposition import IncrementalPCA as Sklearn
from streampca import IncrementalPCA

streampca = partial(output_of, BUILD / "src/cli/streampca")


def pandas_fit(path: Path) -> Sklearn:
    pca = Sklearn(10)
    for chunk in pd.read_csv(path, chunksize=10_000):
        pca.partial_fit(chunk)
    return pca


def pandas_transform(pca: Sklearn, path: Path, out: Path) -> None:
    with out.open("w") as file:
        for chunk in pd.read_csv(path, chunksize=10_000):
            pd.DataFrame(pca.transform(chunk)).to_csv(file, index=False, header=False)


def run() -> None:
    X = synthetic(200_000, 52)
    with tempfile.TemporaryDirectory() as name:
        small, large, array, state, out = (
            Path(name) / f for f in ("s.csv", "l.csv", "x.npy", "state", "out.csv")
        )
        pd.DataFrame(X).add_prefix("sensor").to_csv(small, index=False, float_format="%.6f")
        header, body = small.read_bytes().split(b"\n", 1)
        large.write_bytes(header + b"\n" + body * 10)
        np.save(array, whole := np.tile(X, (10, 1)))
        os.sync()

        with h5py.File(hdf5 := Path(name) / "x.h5", "w") as file:
            file["rows"] = whole

        def fit(path: Path, threads: int = 1) -> float:
            command = partial(streampca, threads=threads)
            return best_of(2, command, "fit", path, "-k", 10, "-o", state, "--force", "-q")

        def apply(verb: str) -> float:
            return best_of(2, streampca, verb, state, small, "-o", out, "-q")

        table("The command line, 52 columns", "Job", "Seconds", "Peer, seconds", "× the peer")
        in_memory = best_of(2, stream, partial(IncrementalPCA, 10), whole, 1024)
        peer_transform = best_of(2, pandas_transform, pandas_fit(small), small, out)
        for job, ours, peer in (
            ("`fit`, 2,000,000 rows of .npy, against the same rows in memory", fit(array), in_memory),
            ("`fit`, the same as HDF5", fit(hdf5), in_memory),
            (
                f"`fit`, {large.stat().st_size / 1e9:.2f} GB of CSV, against pandas",
                one_thread := fit(large),
                best_of(2, pandas_fit, large),
            ),
            ("The same on two threads, against one", fit(large, 2), one_thread),
            ("`transform`, 200,000 rows, CSV to CSV, against pandas", apply("transform"), peer_transform),
            ("`monitor`, the same rows, against the same", apply("monitor"), peer_transform),
            (
                "`monitor --adaptive`, against the same",
                best_of(2, streampca, "monitor", "--adaptive", small, "-o", out, "-q"),
                peer_transform,
            ),
        ):
            row(job, ours, peer, peer / ours)
