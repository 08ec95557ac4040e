import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import streampca
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks
from streampca import IncrementalPCA, WindowedPCA


def rows_are_counted(_):
    reason = "a window counts rows, whatever their weights"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks([WindowedPCA()], expected_failed_checks=rows_are_counted)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_window_is_of_exactly_its_last_rows_and_is_kept_in_every_way(X, tmp_path):
    X[:600] *= 1e7
    frame = pd.DataFrame(X, columns=list("abcdef"))
    pca = WindowedPCA(3, window=500, panes=8).fit(frame[:900])
    pca.save(tmp_path / "window", {"row": "900"})
    stored = pickle.dumps(pca)
    assert not any(value.tobytes() in stored for value in X.ravel())
    for twin in (pca, copy.copy(pca), pickle.loads(stored), streampca.load(tmp_path / "window")):
        twin.partial_fit(frame[900:])
        assert 500 <= twin.n_samples_seen_ <= 563
        expected = PCA(3).fit(frame[-twin.n_samples_seen_ :])
        np.testing.assert_allclose(twin.transform(frame[-9:]), expected.transform(frame[-9:]), atol=1e-10)
    assert list(streampca.load_model(tmp_path / "window").feature_names_in_) == list("abcdef")
    with pytest.raises(ValueError, match="mid-stream"):
        pca.set_params(window=9).partial_fit(frame)


def test_the_clock_closes_panes_or_decays_rows(X):
    window, fading = WindowedPCA(2, window=None, panes=2), IncrementalPCA(2)
    for hour in np.split(X, 5):
        window.partial_fit(hour).advance()
        fading.decay(0.5).partial_fit(hour)
    np.testing.assert_allclose(window.mean_, X[900:].mean(axis=0))
    weighted = IncrementalPCA(2).fit(X, sample_weight=np.repeat(0.5 ** np.arange(4, -1, -1), 300))
    np.testing.assert_allclose(fading.explained_variance_, weighted.explained_variance_)
