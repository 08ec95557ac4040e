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


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"center": False}])
def test_the_error_curve_from_the_model_is_the_one_from_the_rows(X, options):
    pca = IncrementalPCA(4, **options).fit(X)
    curves = [plots.reconstruction_error(pca, rows).lines[0].get_ydata() for rows in (None, X)]
    np.testing.assert_allclose(*curves)
    np.testing.assert_allclose(
        plots.scree(pca).lines[0].get_ydata(), np.cumsum(pca.explained_variance_ratio_)
    )
    plt.close("all")
