import copy
import multiprocessing
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import streampca
from streampca import AdaptiveMonitor, IncrementalPCA, Monitor, plots


@pytest.fixture
def plant():
    rng = np.random.default_rng(1)
    rows = rng.standard_normal((2000, 1)) + 0.1 * rng.standard_normal((2000, 5))
    rows[1900:, 3] += 2
    return pd.DataFrame(rows, columns=["a", "b", "c", "$\\cost$", "e"])


def test_a_monitor_finds_and_draws_the_fault(plant):
    monitor = Monitor(IncrementalPCA(1).fit(plant[:1000]), consecutive=3)
    checks = monitor.check(plant)
    assert list(np.flatnonzero(checks.alarm)) == list(range(1902, 2000))
    assert len(plots.control_chart(checks)[1].lines[2].get_xdata()) == 98
    ax = plots.contributions(monitor, plant.iloc[-1])
    assert np.argmax([bar.get_height() for bar in ax.patches]) == 3
    ax.figure.canvas.draw()
    with pytest.raises(ValueError, match="in that order"):
        monitor.check(plant.iloc[:, ::-1])


def test_an_adaptive_monitor_resumes(plant, tmp_path):
    rows, live = plant.to_numpy(), AdaptiveMonitor(1, standardize=True)
    for row in rows[:1000]:
        live.step(row)
    live.save(tmp_path / "live", {"row": "1000"})
    resumed = streampca.load_monitor(tmp_path / "live")
    steps = [live.step(row) for row in rows[1000:]]
    assert steps == [resumed.step(list(row)) for row in rows[int(resumed.metadata_["row"]) :]]
    assert resumed.monitor.contributions(rows[-1]).combined.argmax() == 3
    assert len(plots.control_chart(steps)[0].lines[0].get_xdata()) == 1000


def test_a_trained_monitor_is_kept_whole_in_every_way(plant, tmp_path):
    monitor = Monitor.trained_on(plant[:500]).calibrate(plant[500:1500])
    monitor.save(tmp_path / "kept", {"site": "north"})
    loaded = streampca.load_monitor(tmp_path / "kept")
    assert (loaded.metadata_, loaded.feature_names) == ({"site": "north"}, list(plant.columns))
    stored = pickle.dumps(monitor)
    assert not any(value.tobytes() in stored for value in plant.to_numpy().ravel())
    twins = [loaded, copy.copy(monitor), pickle.loads(stored)]

    rows = plant[1500:].copy()
    rows.iloc[50] = np.nan
    checks = monitor.check(rows)
    assert (checks.n_missing[50], checks.alarm[50], set(checks.suspect[400:])) == (5, True, {3})
    for twin in twins:
        np.testing.assert_array_equal(twin.check(rows), checks)
    assert len(plots.index_chart(checks).lines[2].get_xdata()) == checks.alarm.sum() - 1


def test_changes_to_the_monitor_in_force_are_refused(plant):
    live = AdaptiveMonitor()
    for row in plant.to_numpy()[:600]:
        live.step(row)
    with pytest.raises(ValueError, match="sets its own limits"):
        live.monitor.calibrate(plant)
    with pytest.raises(AttributeError, match="itself"):
        live.monitor.feature_names = list("vwxyz")
    assert copy.copy(live.monitor).calibrate(plant[600:1800]).spe_limit != live.monitor.spe_limit


def test_a_pickled_adaptive_monitor_keeps_its_calibration(plant):
    rows, live = plant.to_numpy(), AdaptiveMonitor()
    for row in rows[:777]:
        live.step(row)
    twin = pickle.loads(pickle.dumps(live))
    for row in rows[777:]:
        assert twin.step(row) == pytest.approx(live.step(row))


def test_a_monitor_goes_on_in_a_forked_child(plant):
    rows, live = plant.to_numpy(), AdaptiveMonitor()
    for row in rows[:1000]:
        live.step(row)
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put([live.step(row) for row in rows[1000:]][-1]))
    child.start()
    child.join(30)
    assert child.exitcode == 0
    assert results.get() == [live.step(row) for row in rows[1000:]][-1]


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"center": False}])
def test_the_error_curve_from_the_model_is_the_one_from_the_rows(X, options):
    pca = IncrementalPCA(4, **options).fit(X)
    curves = [plots.reconstruction_error(pca, rows).lines[0].get_ydata() for rows in (None, X)]
    np.testing.assert_allclose(*curves)
    np.testing.assert_allclose(
        plots.scree(pca).lines[0].get_ydata(), np.cumsum(pca.explained_variance_ratio_)
    )
    plt.close("all")
