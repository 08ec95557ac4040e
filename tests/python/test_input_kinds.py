import ctypes
import tracemalloc
from collections import deque

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import streampca.dask
from streampca import AdaptiveMonitor, IncrementalPCA, Monitor

TABLES = {
    "pandas": lambda frame: frame,
    "arrow": lambda frame: pa.table(dict(frame.items())),
    "arrow batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
    "polars": pl.from_pandas,
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
}


@pytest.fixture
def frame(X):
    return pd.DataFrame(X, columns=["a", "b", "c", "columns", "column_names", "index"])


@pytest.mark.parametrize("code", ["f8", "f4", "i2", "u8"])
def test_a_type_that_spells_out_its_byte_order(X, code):
    plain = X.clip(0).astype(code)
    spelled = plain.astype(plain.dtype.newbyteorder("<"))
    pca = IncrementalPCA(2).fit(spelled)
    np.testing.assert_array_equal(pca.transform(spelled), IncrementalPCA(2).fit(plain).transform(plain))
    assert Monitor(pca).check(spelled[0]).t2 == Monitor(pca).check(plain[0]).t2


def test_rows_and_weights_from_ctypes():
    rows = np.ctypeslib.as_array((ctypes.c_double * 2 * 2)((0, 0), (4, 8)))
    weights = np.ctypeslib.as_array((ctypes.c_double * 2)(1, 3))
    np.testing.assert_allclose(IncrementalPCA(1).partial_fit(rows, sample_weight=weights).mean_, [3, 6])


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.ma.array, pd.DataFrame])
def test_any_byte_but_zero_is_true(form):
    truth = np.random.default_rng(0).random((50_000, 20)) < 0.3
    rows = form((truth * np.uint8(255)).view(bool))
    tracemalloc.start()
    pca = IncrementalPCA(2).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < truth.nbytes
    np.testing.assert_allclose(pca.var_, truth.var(axis=0))
    np.testing.assert_allclose(pca.transform(rows), pca.transform(truth.astype(float)), atol=1e-12)


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        deque,
        lambda masked: [row if row.mask.any() else row.tolist() for row in masked],
        lambda masked: masked.astype(object),
        lambda masked: da.from_array(masked, chunks=500),
    ],
)
def test_masks_are_gaps_in_any_container(X, form):
    masked = np.ma.masked_greater(X, 20)
    gaps = masked.filled(np.nan)
    pca = IncrementalPCA(2, missing="skip_row").fit(form(masked))
    assert pca.n_samples_seen_ == (~masked.mask.any(axis=1)).sum() < len(X)
    np.testing.assert_allclose(pca.transform(form(masked)), pca.transform(gaps))
    np.testing.assert_allclose(Monitor(pca).check(form(masked)).spe, Monitor(pca).check(gaps).spe)


def test_a_masked_weight_is_refused(X):
    with pytest.raises(ValueError, match="weight of row 1"):
        IncrementalPCA().partial_fit(X[:2], sample_weight=np.ma.array([1, 5], mask=[False, True]))


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_has_its_names_kept_and_their_order_checked(X, frame, kind):
    table, reordered = TABLES[kind](frame), TABLES[kind](frame.iloc[:, ::-1])
    pca, plain = IncrementalPCA(2).fit(table), IncrementalPCA(2).fit(X)
    monitor = Monitor(pca)
    assert list(pca.feature_names_in_) == list(frame)
    np.testing.assert_allclose(pca.transform(table), plain.transform(X), atol=1e-12)
    np.testing.assert_allclose(monitor.check(table).t2, Monitor(plain).check(X).t2)
    for call in (pca.partial_fit, pca.transform, pca.score_samples, monitor.check, monitor.calibrate):
        with pytest.raises(ValueError, match="order"):
            call(reordered)

    live = AdaptiveMonitor(2)
    live.step(TABLES[kind](frame[:1]))
    for call in (live.step, monitor.contributions):
        for row in (TABLES[kind](frame.iloc[:1, ::-1]), frame.iloc[0, ::-1]):
            with pytest.raises(ValueError, match="order"):
                call(row)


def test_labels_that_are_partly_text_are_checked_too(frame):
    monitor = Monitor(IncrementalPCA(2).fit(frame))
    with pytest.raises(ValueError, match="names differ"):
        monitor.check(frame.iloc[:, ::-1].rename(columns={"a": 0}))


def test_signs_are_not_aligned_across_reordered_features(frame):
    with pytest.raises(ValueError, match="order"):
        IncrementalPCA(2).fit(frame).aligned_to(IncrementalPCA(2).fit(frame.iloc[:, ::-1]))


@pytest.mark.filterwarnings("error:X .* feature names")
@pytest.mark.parametrize("kind", TABLES)
def test_the_dask_layer_keeps_and_checks_names(frame, kind):
    table = TABLES[kind](frame)
    pca = streampca.dask.fit(IncrementalPCA(2), table)
    assert list(pca.feature_names_in_) == list(frame)
    scores = streampca.dask.transform(pca, table).compute()
    np.testing.assert_allclose(scores, pca.transform(frame), atol=1e-12)
    with pytest.raises(ValueError, match="order"):
        streampca.dask.transform(pca, TABLES[kind](frame.iloc[:, ::-1]))


def test_the_dask_layer_sees_gaps():
    nullable = pd.DataFrame({"a": pd.array([1, None, 3], dtype="Int64"), "b": [2.0, 50.0, 6.0]})
    masked = np.ma.masked_equal([[1, 2], [-1, 50], [3, 6]], -1)
    for rows in (TABLES["dask"](nullable), list(masked)):
        np.testing.assert_allclose(
            streampca.dask.fit(IncrementalPCA(1, missing="skip_row"), rows).mean_, [2, 4]
        )
