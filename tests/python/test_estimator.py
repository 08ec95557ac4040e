import copy
import pickle
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import streampca.dask
from scipy import sparse
from streampca import IncrementalPCA

FORMS = {
    "fortran": np.asfortranarray,
    "reversed strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: "int32", 1: "Float64"}),
    "masked": np.ma.masked_invalid,
} | {code: lambda X, code=code: X.astype(code) for code in ("f2", "f4", ">f8", "g", "u1", "i2", "i8")}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_bits_without_a_whole_copy(form):
    X = np.random.default_rng(0).integers(0, 100, (50_000, 20)).astype(float)
    rows, expected = FORMS[form](X), IncrementalPCA(3).fit(X)
    tracemalloc.start()
    pca = IncrementalPCA(3).partial_fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4 or form == "coo"
    np.testing.assert_array_equal(pca.components_, expected.components_)
    assert pca.transform(rows).dtype == (np.float32 if form in ("f2", "f4") else np.float64)


def test_a_memory_map_and_a_list(X, tmp_path):
    np.save(tmp_path / "x.npy", X)
    mapped = IncrementalPCA(2).fit(np.load(tmp_path / "x.npy", mmap_mode="r"))
    np.testing.assert_array_equal(mapped.components_, IncrementalPCA(2).fit(X.tolist()).components_)


def test_masked_entries_are_gaps(X):
    with pytest.raises(ValueError, match="is NaN"):
        IncrementalPCA().fit(np.ma.masked_greater(X, 25))


def test_the_second_argument_is_y_and_weights_repeat_rows(X):
    counts = np.arange(len(X)) % 3
    assert IncrementalPCA().partial_fit(X, counts).n_samples_seen_ == len(X)
    weighted = IncrementalPCA().partial_fit(X, sample_weight=counts)
    np.testing.assert_allclose(
        weighted.explained_variance_, IncrementalPCA().fit(X.repeat(counts, axis=0)).explained_variance_
    )


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_resumes_alone(X, duplicate):
    first = IncrementalPCA(2).partial_fit(X[:700])
    second = duplicate(first).partial_fit(X[700:])
    assert first.n_samples_seen_ == 700
    np.testing.assert_array_equal(second.components_, IncrementalPCA(2).fit(X).components_)


def test_files(X, tmp_path):
    path = tmp_path / "job"
    pca = IncrementalPCA(0.9, standardize=True).fit(X)
    pca.save(path, {"offset": "é"})
    loaded = streampca.load(path)
    assert (loaded.metadata_, loaded.get_params()) == ({"offset": "é"}, pca.get_params())
    assert loaded.merge(pca).partial_fit(X).n_samples_seen_ == 3 * len(X)

    pca.save_model(path)
    frozen = streampca.load_model(path)
    np.testing.assert_array_equal(frozen.transform(X), pca.transform(X))
    with pytest.raises(ValueError, match="frozen"):
        frozen.partial_fit(X)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="truncated"):
        streampca.load_model(path)
    with pytest.raises(FileNotFoundError):
        pca.save(tmp_path / "missing" / "job")


@pytest.mark.parametrize("whiten", [True, False])
def test_whiten_may_change_after_the_fit(X, whiten, tmp_path):
    pca = IncrementalPCA(2, whiten=not whiten).fit(X)
    frozen = pca.truncated(2).set_params(whiten=whiten)
    pca.set_params(whiten=whiten).save_model(tmp_path / "model")
    frozen.save(tmp_path / "frozen")
    reference = IncrementalPCA(2, whiten=whiten).fit(X)
    expected = reference.transform(X)
    for scores in (
        pca.transform(X),
        frozen.transform(X),
        pca.truncated(2).transform(X),
        pca.aligned_to(reference).transform(X),
        streampca.dask.transform(pca, da.from_array(X)).compute(),
        streampca.load_model(tmp_path / "model").transform(X),
        streampca.load_model(tmp_path / "frozen").transform(X),
        streampca.Monitor(pca).model.transform(X),
        pickle.loads(pickle.dumps(pca)).transform(X),
    ):
        np.testing.assert_allclose(scores, expected, atol=1e-10)
    np.testing.assert_allclose(pca.inverse_transform(expected), reference.inverse_transform(expected))
    np.testing.assert_array_equal(pca.partial_fit(X).transform(X), reference.partial_fit(X).transform(X))


def test_a_changed_whiten_is_saved_and_merges(X, tmp_path):
    pca, reference = IncrementalPCA(2).fit(X).set_params(whiten=True), IncrementalPCA(2, whiten=True).fit(X)
    pca.save(tmp_path / "job")
    np.testing.assert_array_equal(streampca.load(tmp_path / "job").transform(X), reference.transform(X))
    np.testing.assert_allclose(pca.merge(reference).transform(X).std(axis=0), 1, rtol=1e-3)


def test_a_checkpoint_keeps_every_option_and_the_names(X, tmp_path):
    options = {"variance_fraction": 0.99, "center": False, "standardize": True, "whiten": True}
    options |= {"solver": "truncated", "half_life": 900, "missing": "impute", "extra_components": 1}
    pca = IncrementalPCA(3, block_rows=50, **options).fit(pd.DataFrame(X, columns=list('é"\\\n😀f')))
    pca.save(tmp_path / "job")
    loaded = streampca.load(tmp_path / "job")
    assert loaded.get_params() == pca.get_params()
    assert list(loaded.feature_names_in_) == list(pca.feature_names_in_)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"solver": "fast"}, "solver is 'fast'; it must be one of automatic, exact, truncated"),
        ({"missing": 1}, "missing is 1; it must be one of"),
        ({"half_life": "long"}, "half_life is 'long', which is of the wrong type"),
        ({"n_components": 2.0}, "n_components is 2.0; it must be an int"),
        ({"n_components": 0.5, "variance_fraction": 0.5}, "without variance_fraction"),
        ({"center": False}, "mid-stream .center"),
    ],
)
def test_a_bad_or_changed_option_is_named(X, option, message):
    with pytest.raises(streampca.InvalidInput, match=message):
        IncrementalPCA(2).fit(X).set_params(**option).partial_fit(X)


def test_a_failed_fit_keeps_the_model(X):
    pca = IncrementalPCA(2).fit(X)
    with pytest.raises(streampca.InvalidInput, match="row 1, column 0"):
        pca.fit([[1, 2, 3], [np.inf, 2, 3]])
    assert (pca.n_samples_seen_, pca.n_features_in_) == (len(X), 6)


def test_threads_lose_no_rows(X):
    pca = IncrementalPCA(2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: pca.partial_fit(X).transform(X), range(200)))
    assert pca.n_samples_seen_ == 200 * len(X)
    np.testing.assert_allclose(pca.components_, IncrementalPCA(2).fit(X).components_, atol=1e-9)


def test_a_signal_handler_can_save_and_interrupt_a_long_fit(X, tmp_path):
    pca = IncrementalPCA(2).fit(X)

    def handler(*_):
        pca.save(tmp_path / "job")
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        pca.partial_fit(np.broadcast_to(X[0], (10**11, 6)))
    signal.signal(signal.SIGALRM, previous)
    assert pca.n_samples_seen_ == streampca.load(tmp_path / "job").n_samples_seen_ == len(X)


def test_progress_bar(X, capsys):
    IncrementalPCA(2).fit(np.tile(X, (300, 1)), progress=True)
    assert "100%" in capsys.readouterr().err
