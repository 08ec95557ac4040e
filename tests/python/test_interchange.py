"""Edits of a fitted model, and its way from and to scikit-learn."""

import copy
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import streampca
from skl2onnx import to_onnx
from sklearn import datasets, decomposition
from streampca import IncrementalPCA


def flip_in_place(pca):
    pca.components_[1] *= -1


def rotate(pca):
    pca.components_ = np.array([[0.6, 0.8, 0], [-1.6, 1.2, 0], [0, 0, 0]]) @ pca.components_


def drop_the_mean(pca):
    pca.mean_[:] = 0


def shift_and_whiten(pca):
    pca.mean_ = pca.mean_ + 1
    pca.whiten = True


def keep_two(pca):
    pca.n_components_ = 2
    pca.components_ = pca.components_[:2]
    pca.explained_variance_ = pca.explained_variance_[:2]


@pytest.mark.parametrize("edit", [flip_in_place, rotate, drop_the_mean, shift_and_whiten, keep_two])
def test_an_edit_does_what_it_does_in_scikit_learn_until_the_next_update(X, edit, tmp_path):
    ours, theirs = IncrementalPCA(3).fit(X), decomposition.PCA(3).fit(X)
    ours.transform(X)
    edit(ours)
    edit(theirs)
    ours.save_model(tmp_path / "model")
    scores = theirs.transform(X)
    for twin in (
        ours,
        copy.copy(ours),
        pickle.loads(pickle.dumps(ours)),
        streampca.load_model(tmp_path / "model"),
    ):
        np.testing.assert_allclose(twin.transform(X), scores, atol=1e-9)
        np.testing.assert_allclose(
            twin.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-9
        )
    np.testing.assert_allclose(
        ours.partial_fit(X).components_, IncrementalPCA(3).fit(X).components_, atol=1e-9
    )


def test_a_bad_edit_is_refused_and_changes_nothing(X):
    pca = IncrementalPCA(3).fit(X)
    scores = pca.transform(X)
    for value in (np.eye(6), np.eye(3), np.full((3, 6), np.nan)):
        with pytest.raises(ValueError, match="components"):
            pca.components_ = value
    with pytest.raises(AttributeError, match="can be edited"):
        pca.var_ = np.ones(6)
    np.testing.assert_array_equal(pca.transform(X), scores)


@pytest.mark.parametrize("kind", [decomposition.PCA, decomposition.IncrementalPCA])
@pytest.mark.parametrize(("k", "dtype"), [(10, float), (10, np.float32), (None, float)])
def test_a_fit_of_scikit_learns_goes_on(kind, k, dtype):
    X = datasets.load_digits().data.astype(dtype)
    theirs = kind(k).fit(X[:900])
    theirs.components_[0] *= -1
    ours = IncrementalPCA.from_sklearn(theirs)
    np.testing.assert_allclose(
        ours.transform(X)[:, :10], theirs.transform(X)[:, :10], atol=2e-3 if dtype is not float else 1e-8
    )
    assert ours.is_exact_ == (k is None)

    ours, whole = pickle.loads(pickle.dumps(ours)).partial_fit(X[900:]), IncrementalPCA(k).fit(X)
    assert ours.n_samples_seen_ == len(X)
    assert ours.total_variance_ == pytest.approx(whole.total_variance_, 1e-5)
    np.testing.assert_allclose(
        ours.explained_variance_[:5], whole.explained_variance_[:5], rtol=0.02 if k else 1e-9
    )


@pytest.mark.parametrize(
    "options", [{}, {"whiten": True}, {"standardize": True, "whiten": True}, {"center": False}]
)
def test_the_plain_transformer_is_equivalent_and_converts_to_onnx(X, options):
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(g=1.0)
    ours = IncrementalPCA(**options).fit(frame)
    plain, scores = ours.to_sklearn(), ours.transform(frame)
    assert b"streampca" not in pickle.dumps(plain)
    np.testing.assert_allclose(plain.transform(frame), scores, atol=1e-9)
    np.testing.assert_allclose(plain.inverse_transform(scores), frame, atol=1e-9)

    rows = frame.to_numpy(np.float32)
    session = onnxruntime.InferenceSession(to_onnx(plain, rows[:1]).SerializeToString())
    np.testing.assert_allclose(session.run(None, {"X": rows})[0], scores, atol=1e-4)
