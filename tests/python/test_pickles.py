import copy
import io
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from streampca import AdaptiveMonitor, IncrementalPCA, Monitor

ROWS = np.sin(np.arange(60)[:, np.newaxis] * [1, 2, 3, 5]) * [4, 3, 2, 1]  # those in the kept pickles
FRAME = pd.DataFrame(ROWS, columns=list("abcd"))


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def leaked_values(rows, stored):
    return sum(value.tobytes() in stored for value in rows.ravel())


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((150, 4), {}),
        ((12, 40), {}),
        ((12, 40), {"center": False, "block_rows": 5}),
        ((70, 40), {"solver": "truncated", "extra_components": 3}),
        ((150, 4), {"missing": "impute", "half_life": 50, "standardize": True}),
    ],
)
def test_a_pickle_holds_no_row_and_can_learn_and_merge(shape, options):
    rows = np.random.default_rng(0).standard_normal(shape) * 0.5 ** np.arange(shape[1])
    pca = IncrementalPCA(2, **options).fit(rows)
    dumped = io.BytesIO()
    joblib.dump(make_pipeline(FunctionTransformer(), pca), dumped)
    assert leaked_values(rows, pickle.dumps(pca)) == leaked_values(rows, dumped.getvalue()) == 0

    loaded = pickled(pca)
    np.testing.assert_allclose(loaded.components_, pca.components_, atol=1e-9)
    loaded.partial_fit(rows).merge(pickled(pca))
    expected = IncrementalPCA(2, **options).fit(np.tile(rows, (3, 1)))
    assert loaded.n_samples_seen_ == 3 * len(rows)
    np.testing.assert_allclose(loaded.explained_variance_, expected.explained_variance_, rtol=1e-6)


@pytest.mark.parametrize("seen", [20, 45])
def test_a_pickled_adaptive_monitor_holds_no_row_and_goes_on(seen):
    rows, live = FRAME[1:], AdaptiveMonitor(2, warmup=30, refresh=10)
    for _, row in rows[:seen].iterrows():
        live.step(row)
    assert leaked_values(rows.to_numpy(), pickle.dumps(live)) == 0
    loaded = pickled(live)
    assert loaded.feature_names == list("abcd")
    for _, row in rows[seen:].iterrows():
        assert loaded.step(row) == pytest.approx(live.step(row))


def test_every_protocol_works_or_raises():
    script = """
import pickle, numpy as np, pytest, streampca
rows = np.random.default_rng(0).standard_normal((50, 3))
pca = streampca.IncrementalPCA(2).fit(rows)
for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
    again = lambda value: pickle.loads(pickle.dumps(value, protocol))
    assert again(pca).partial_fit(rows).n_samples_seen_ == 100
    assert again(pca.truncated(1)).n_components_ == 1
    assert again(streampca.IncrementalPCA(2)).fit(rows).n_components_ == 2
    assert again(streampca.AdaptiveMonitor(1)).step(rows[0]).learned
    assert again(streampca.Monitor(pca, t2_limit=3)).t2_limit == 3
"""
    subprocess.run([sys.executable, "-c", script], check=True)  # apart, as the fault would be an abort


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_monitor_goes_on_alone_and_bit_for_bit(duplicate):
    live = AdaptiveMonitor(2, warmup=30, refresh=10)
    for row in ROWS[:25]:
        live.step(row)
    twin = duplicate(live)
    assert [live.step(row) for row in ROWS[25:]] == [twin.step(row) for row in ROWS[25:]]

    frozen = Monitor(IncrementalPCA(1).fit(ROWS), consecutive=2)
    twin = duplicate(frozen)
    assert (
        list(frozen.check(ROWS[1:3] + 100).alarm) == list(twin.check(ROWS[1:3] + 100).alarm) == [False, True]
    )


@pytest.fixture
def kept(root):
    return lambda name: pickle.loads((root / f"tests/format1/pickles/{name}.pickle").read_bytes())


def test_estimators_pickled_by_0_1_0(kept):
    for name, options in [("fitted", {"whiten": True}), ("named", {})]:
        pca, expected = kept(name), IncrementalPCA(2, **options).fit(ROWS)
        rows = FRAME if name == "named" else ROWS
        assert vars(pca).keys() == vars(expected).keys()
        assert (pca.get_params(), pca.n_features_in_) == (expected.get_params(), 4)
        np.testing.assert_allclose(
            pca.partial_fit(rows[45:]).transform(rows), expected.transform(ROWS), atol=1e-9
        )
    assert list(kept("named").feature_names_in_) == list(kept("frozen").feature_names_in_) == list("abcd")

    expected = IncrementalPCA(1).fit(ROWS[:45]).transform(ROWS)
    np.testing.assert_allclose(kept("frozen").transform(FRAME), expected, atol=1e-9)
    with pytest.raises(ValueError, match="frozen"):
        kept("frozen").partial_fit(FRAME)
    np.testing.assert_allclose(kept("unfitted").partial_fit(ROWS).scale_, ROWS.std(axis=0))


def test_an_adaptive_monitor_pickled_by_0_1_0(kept):
    loaded, live = kept("adaptive"), AdaptiveMonitor(2, warmup=30, refresh=10)
    steps = [live.step(row) for row in ROWS]
    assert loaded.feature_names == list("abcd")
    # It has the model of 40 rows already, which takes effect ten rows later in a new monitor.
    continued = [loaded.step(row) for row in ROWS[45:]]
    assert all(step.learned for step in continued)
    for ours, step in zip(continued[5:], steps[50:], strict=True):
        assert ours._replace(drift=0) == pytest.approx(step._replace(drift=0))


def test_a_keyword_that_a_pickle_lacks_gets_its_default():
    pca = IncrementalPCA(2).fit(ROWS)
    del pca.solver
    assert pickled(pca).partial_fit(ROWS).get_params() == IncrementalPCA(2).get_params()
