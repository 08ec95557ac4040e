"""Fitting rows where they are stored: speed, and memory at ten times the rows."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import safetensors.numpy
import xarray
import zarr
from common import floats, output_of, row, table
from streampca import IncrementalPCA

SOURCES: dict[str, Callable[[Path], Any]] = {
    "In memory": lambda folder: h5py.File(folder / "h5")["rows"][:],
    "h5py": lambda folder: h5py.File(folder / "h5")["rows"],
    "zarr": lambda folder: zarr.open_array(folder / "zarr"),
    "xarray on Dask on zarr": lambda folder: xarray.DataArray(da.from_zarr(folder / "zarr")),
    "safetensors": lambda folder: safetensors.safe_open(folder / "st", "numpy").get_slice("rows"),
    "Parquet data set": lambda folder: pyarrow.dataset.dataset(folder / "parquet"),
}


def write(folder: Path, n: int) -> None:
    X = np.tile(floats(10_000, 384), (n // 10_000, 1))
    with h5py.File(folder / "h5", "w") as file:
        file["rows"] = X
    zarr.create_array(folder / "zarr", data=X, chunks=(4096, 384), compressors=None, overwrite=True)
    safetensors.numpy.save_file({"rows": X}, folder / "st")
    vectors = pa.table({"v": pa.FixedSizeListArray.from_arrays(X.ravel(), 384)})
    pq.write_table(
        vectors, folder / "parquet", row_group_size=10_000, use_dictionary=False, compression="none"
    )


def measure(name: str, folder: Path) -> None:
    """Prints seconds, and the peak of the memory that is the process's own, without mapped files."""
    source, peak, done = SOURCES[name](folder), 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.002):
            peak = max(peak, int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    assert IncrementalPCA(32).fit(source).components_ is not None
    print(time.perf_counter() - start, peak / 1e3)
    done.set()


def run() -> None:
    table(
        "Sources of 384 floats a row, k = 32",
        "Source",
        "µs a row",
        "Peak MB, 50,000 rows",
        "Peak MB, 500,000 rows",
    )
    found: dict[str, list[float]] = {name: [] for name in SOURCES}
    with tempfile.TemporaryDirectory() as folder:
        for n in (50_000, 500_000):
            write(Path(folder), n)
            for name, figures in found.items():
                figures += map(float, output_of(sys.executable, __file__, name, folder).split())
    for name, (_, small, seconds, large) in found.items():
        row(name, 1e6 * seconds / 500_000, small, large)


if __name__ == "__main__":
    measure(sys.argv[1], Path(sys.argv[2]))
