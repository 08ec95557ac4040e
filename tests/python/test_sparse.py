import pickle
import tracemalloc

import anndata
import dask.array as da
import numpy as np
import pytest
import streampca.dask
from scipy import sparse
from streampca import IncrementalPCA, InvalidInput, Monitor


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    rates = 2 / np.arange(1, 501) * np.exp(rng.standard_normal((1500, 4)) @ rng.standard_normal((4, 500)) / 3)
    return sparse.csr_array(rng.poisson(rates).astype(float))


@pytest.fixture(scope="module")
def truth(counts):
    return np.linalg.eigvalsh(np.cov(counts.toarray().T))[::-1][:5]


def with_wide_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def shuffled_halves(X):
    """Each entry twice at half its value, and each row's in falling order."""
    backwards = X[::-1]
    twice = sparse.csr_array(
        (np.repeat(backwards.data[::-1] / 2, 2), np.repeat(backwards.indices[::-1], 2), 2 * X.indptr), X.shape
    )
    assert not twice.has_canonical_format
    return twice


FORMS = [
    sparse.csc_matrix,
    sparse.coo_array,
    sparse.lil_array,
    with_wide_indices,
    shuffled_halves,
    lambda X: X.astype("i2"),
]


@pytest.mark.parametrize("solver", ["exact", "truncated"])
@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_bits_and_is_left_as_it_was(counts, truth, form, solver):
    X = form(counts)
    before = pickle.dumps(X)
    pca = IncrementalPCA(5, solver=solver).fit(X)
    np.testing.assert_allclose(pca.explained_variance_, truth, rtol=1e-3 if solver == "truncated" else 1e-12)
    assert np.array_equal(pca.components_, IncrementalPCA(5, solver=solver).fit(counts).components_)
    np.testing.assert_allclose(pca.transform(X), pca.transform(counts.toarray()), atol=1e-11)
    assert pickle.dumps(X) == before


def test_floats_stay_floats_and_monitors_take_sparse_rows(counts):
    pca = IncrementalPCA(5).fit(counts)
    scores = pca.transform(counts.astype(np.float32))
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores, pca.transform(counts), atol=1e-4)
    np.testing.assert_allclose(Monitor(pca).check(counts).spe, pca.reconstruction_error(counts), rtol=1e-9)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_bad_index_or_value_is_named_and_changes_nothing(counts, kind):
    pca = IncrementalPCA(5, solver="truncated").fit(counts)
    before = pca.components_
    for array, value, words in (
        ("indices", 10**6, "index 1000000"),
        ("indptr", 10**8, "indptr"),
        ("data", np.inf, "inf"),
    ):
        X = kind(counts, copy=True)
        getattr(X, array)[-1] = value
        for call in (pca.fit, pca.partial_fit, pca.transform):
            with pytest.raises(InvalidInput, match=words):
                call(X)
    assert np.array_equal(pca.components_, before)


def test_dask_chunks_stay_sparse(counts, truth):
    wide = sparse.csr_matrix((counts.data, 400 * counts.indices, counts.indptr), (1500, 200_000))
    X = da.from_array(wide, (400, 200_000), asarray=False)
    tracemalloc.start()
    pca = streampca.dask.fit(IncrementalPCA(5), X)
    scores = streampca.dask.transform(pca, X).compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * 200_000
    np.testing.assert_allclose(pca.explained_variance_, truth, rtol=1e-3)
    np.testing.assert_allclose(scores, pca.transform(wide), atol=1e-12)


def test_a_backed_matrix_is_read_in_pieces(counts, truth, tmp_path, monkeypatch):
    anndata.AnnData(sparse.csr_matrix(counts)).write_h5ad(tmp_path / "cells.h5ad")
    X = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r").X
    monkeypatch.setattr(type(X), "to_memory", lambda self: pytest.fail("it was loaded whole"))
    pca = IncrementalPCA(5, solver="truncated").fit(X)
    np.testing.assert_allclose(pca.explained_variance_, truth, rtol=1e-3)
    assert np.array_equal(pca.transform(X), pca.transform(counts))
    weights = np.arange(1500) % 3
    streamed = IncrementalPCA(5).partial_fit(X, sample_weight=weights)
    assert np.array_equal(
        streamed.components_, IncrementalPCA(5).fit(counts, sample_weight=weights).components_
    )
