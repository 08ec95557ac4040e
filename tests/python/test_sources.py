"""Rows that are read a piece at a time."""

import tracemalloc

import anndata
import dask.array as da
import dask.dataframe as dd
import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import xarray
import zarr
from streampca import IncrementalPCA, _sources


def vectors(X):
    return pa.table({"v": pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])})


def hdf5(X, path):
    return h5py.File(path, "w").create_dataset("rows", data=X, chunks=(64, X.shape[1]))


def stored_zarr(X, path):
    return zarr.create_array(path, data=X, chunks=(100, 16))


def parquet(X, path):
    pq.write_table(vectors(X), path, row_group_size=200)
    return path


def tensors(X, path):
    safetensors.numpy.save_file({"rows": X}, path)
    return safetensors.safe_open(path, "numpy").get_slice("rows")


def backed(X, path):
    anndata.AnnData(X).write_h5ad(path)
    return anndata.read_h5ad(path, backed="r")


SOURCES = {
    "h5py": hdf5,
    "zarr": stored_zarr,
    "dask": lambda X, path: da.from_zarr(stored_zarr(X, path)),
    "xarray": lambda X, path: xarray.DataArray(da.from_zarr(stored_zarr(X, path))),
    "safetensors": tensors,
    "anndata": backed,
    "parquet file": lambda X, path: pq.ParquetFile(parquet(X, path)),
    "data set": lambda X, path: pyarrow.dataset.dataset(parquet(X, path)),
    "arrow table": lambda X, _: vectors(X),
    "arrow column": lambda X, _: vectors(X)["v"],
    "polars vectors": lambda X, _: pl.from_arrow(vectors(X)),
    "pandas vectors": lambda X, _: vectors(X).to_pandas()["v"],
    "list": lambda X, _: np.array_split(X, 40),
    "function": lambda X, _: lambda: iter(np.array_split(X, 40)),
}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(_sources, "_PIECE_ENTRIES", 12_000)


def rows_of(n):
    rng = np.random.default_rng(0)
    return (rng.standard_normal((n, 64)) / np.arange(1, 65) ** 0.5).astype(np.float32)


@pytest.mark.parametrize("kind", SOURCES)
def test_a_source_gives_the_result_of_its_rows_in_memory(kind, tmp_path):
    X, weights = rows_of(1200), np.arange(1200) % 3
    source = SOURCES[kind](X, tmp_path / "rows.h5ad")
    for options, sample_weight in (({}, weights), ({"extra_components": 1, "block_rows": 50}, None)):
        ours, expected = (
            IncrementalPCA(4, **options).fit(rows, sample_weight=sample_weight) for rows in (source, X)
        )
        assert ours.n_passes_ == expected.n_passes_ >= 1 + bool(options)
        np.testing.assert_array_equal(ours.components_, expected.components_)
    scores = ours.transform(source)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, expected.transform(X), atol=1e-5)


@pytest.mark.parametrize("kind", ["h5py", "zarr", "dask", "safetensors", "anndata", "parquet file"])
def test_no_source_is_held_whole(kind, tmp_path):
    X = rows_of(12_000)
    source = SOURCES[kind](X, tmp_path / "rows.h5ad")
    tracemalloc.start()
    IncrementalPCA(4).fit(source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_a_stream_is_read_once():
    X = rows_of(500)
    expected = IncrementalPCA(4).fit(X)
    for stream in (iter(np.split(X, 5)), iter(X), vectors(X).to_reader(99)):
        with pytest.raises(ValueError, match="only once"):
            IncrementalPCA(4).fit_transform(stream)
        np.testing.assert_array_equal(IncrementalPCA(4).fit(stream).components_, expected.components_)
    with pytest.raises(ValueError, match="pair"):
        expected.fit((batch, batch[:, 0]) for batch in np.split(X, 5))


def test_a_stream_that_fails_changes_nothing():
    pca = IncrementalPCA(2).fit(rows_of(50))
    with pytest.raises(ValueError, match="features"):
        pca.partial_fit(iter([rows_of(2000), rows_of(5)[:, :9]]))
    assert pca.n_samples_seen_ == 50


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_halves_count_as_single_precision(dtype):
    X = rows_of(300).astype(dtype)
    scores, expected = (IncrementalPCA(4).fit_transform(rows) for rows in (X, X.astype(np.float32)))
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_tables_keep_their_names_and_nulls_are_gaps():
    frame = pd.DataFrame({"a": [1.0, None, 3, 8], "b": [2, 5, 6, 1], "c": [True, False, True, False]})
    for table in (pa.Table.from_pandas(frame), dd.from_pandas(frame, 2)):
        pca = IncrementalPCA(1, missing="skip_row").fit(table)
        assert list(pca.feature_names_in_) == list("abc")
        np.testing.assert_allclose(pca.mean_, [4, 3, 2 / 3])
    lists = pa.table({"v": [[1, 2], None, [3, None], [5, 8]]})
    np.testing.assert_allclose(IncrementalPCA(1, missing="skip_row").fit(lists).mean_, [3, 5])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": [1, 2], "v": [[1], [2]]}, "'v' holds vectors"),
        ({"v": [[1], [2, 3]]}, "alike"),
        ({"t": ["a"]}, "'t' holds string"),
    ],
)
def test_a_doubtful_table_is_refused(columns, cause):
    with pytest.raises(ValueError, match=cause):
        IncrementalPCA(1).fit(pa.table(columns))
