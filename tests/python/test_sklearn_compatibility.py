import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, decomposition
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from streampca import IncrementalPCA


@parametrize_with_checks([IncrementalPCA(), IncrementalPCA(1, solver="truncated", missing="impute")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_scikit_learns_own_tests_pass_but_for_input_that_we_accept(tmp_path):
    script = """
import pytest, sklearn.decomposition, streampca
sklearn.decomposition.IncrementalPCA = streampca.IncrementalPCA
pytest.main(["-q", "-rf", "--pyargs", "sklearn.decomposition.tests.test_incremental_pca"])
"""
    report = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    failed = {
        line.split("::")[1].split()[0].split("[")[0]
        for line in report.splitlines()
        if line.startswith("FAILED")
    }
    assert failed == {"test_incremental_pca_sparse", "test_incremental_pca_validation"}, report
    assert all("DID NOT RAISE" in line for line in report.splitlines() if line.startswith("E  "))


@pytest.mark.parametrize("whiten", [False, True])
def test_results_are_those_of_batch_pca(X, whiten):
    ours, theirs = (
        IncrementalPCA(3, whiten=whiten).fit(X),
        decomposition.PCA(3, whiten=whiten, svd_solver="full").fit(X),
    )
    for name in (
        "components_",
        "explained_variance_",
        "explained_variance_ratio_",
        "singular_values_",
        "mean_",
        "noise_variance_",
    ):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-10)
    plain = decomposition.PCA(3).fit(X)
    np.testing.assert_allclose(ours.get_covariance(), plain.get_covariance(), atol=1e-10)
    np.testing.assert_allclose(ours.score_samples(X), plain.score_samples(X))


def test_a_fraction_on_the_digits_training_split():
    train, _ = train_test_split(datasets.load_digits().data, test_size=0.4, random_state=1)
    assert IncrementalPCA(0.95).fit(train).n_components_ == 28


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(IncrementalPCA(standardize=True), LogisticRegression())
    search = GridSearchCV(pipeline, {"incrementalpca__n_components": [1, 5]}).fit(
        *datasets.load_wine(return_X_y=True)
    )
    assert search.best_params_ == {"incrementalpca__n_components": 5}


def test_feature_names_are_kept_and_checked(X):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    pca = IncrementalPCA(2).set_output(transform="pandas").fit(frame)
    assert list(pca.transform(frame).columns) == ["incrementalpca0", "incrementalpca1"]
    with pytest.raises(ValueError, match="same order"):
        pca.partial_fit(frame[list("bacdef")])
    with pytest.raises(ValueError, match="names differ"):
        pca.merge(IncrementalPCA(2).fit(frame[list("bacdef")]))
    assert not hasattr(pca.fit(X), "feature_names_in_")
