"""Plots of a fitted model, on Matplotlib. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike, NDArray

from ._monitor import Checks, Monitor, Step
from ._projection import Projection

_MAX_NAMED_TICKS = 40
_MAX_LEGEND_ENTRIES = 20


def _axes(ax: Axes | None) -> Axes:
    return ax if ax is not None else plt.subplots(layout="constrained")[1]


def _literal(text: object) -> str:
    """A user's label as Matplotlib must be given it, so that dollar signs do not start a formula."""
    return str(text).replace("$", r"\$")


def _name_features(ax: Axes, names: Iterable[str] | None, count: int) -> None:
    if names is not None and count <= _MAX_NAMED_TICKS:
        ax.set_xticks(range(count), [_literal(name) for name in names], rotation=45, ha="right")
    else:
        ax.set_xlabel("feature")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def scree(pca: Projection, threshold: float | None = 0.95, ax: Axes | None = None) -> Axes:
    """Each component's share of the variance, the cumulative share, and where it passes `threshold`."""
    ax = _axes(ax)
    ratios = pca.explained_variance_ratio_
    ranks, cumulative = np.arange(1, len(ratios) + 1), np.cumsum(ratios)
    ax.bar(ranks, ratios, label="each")
    ax.plot(ranks, cumulative, ".-", color="C1", label="cumulative")
    if threshold is not None:
        enough = ranks[cumulative >= threshold]
        label = f"{threshold:.0%} at k = {enough[0]}" if len(enough) else f"{threshold:.0%} (not reached)"
        ax.axhline(threshold, color="gray", linestyle="--", label=label)
    ax.set(xlabel="component", ylabel="explained variance", ylim=(0, 1.05))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="center right")
    return ax


def reconstruction_error(pca: Projection, X: Any = None, ax: Axes | None = None) -> Axes:
    """The mean squared error of an entry against k, in the input's units: on X, or on the fitted rows."""
    ax = _axes(ax)
    ranks = np.arange(1, pca.n_components_ + 1)
    if X is None:
        errors = pca.training_errors_
    else:
        per_row = [pca.truncated(int(k)).reconstruction_error(X).mean() for k in ranks]
        errors = np.array(per_row) / pca.n_features_in_
    ax.plot(ranks, errors, ".-")
    ax.set(xlabel="components", ylabel="mean squared error")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def scores(
    pca: Projection,
    X: Any,
    labels: ArrayLike | None = None,
    components: tuple[int, int] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """The rows on two components, coloured by label: with a legend, or a colour bar for many numbers."""
    ax = _axes(ax)
    x, y = np.asarray(pca.transform(X))[:, list(components)].T
    labels = None if labels is None else np.asarray(labels)
    if labels is None:
        ax.scatter(x, y, s=8)
    elif len(classes := np.unique(labels)) > _MAX_LEGEND_ENTRIES and labels.dtype.kind in "fiu":
        ax.figure.colorbar(ax.scatter(x, y, s=8, c=labels), ax=ax)
    else:
        colours = plt.get_cmap("tab10" if len(classes) <= 10 else "tab20")
        groups = [
            ax.scatter(x[labels == name], y[labels == name], s=8, color=colours(i % colours.N))
            for i, name in enumerate(classes)
        ]
        ax.legend(groups, [_literal(name) for name in classes], fontsize="small", markerscale=2, ncols=2)
    xlabel, ylabel = (f"PC{i + 1} ({pca.explained_variance_ratio_[i]:.1%})" for i in components)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def loadings(pca: Projection, components: Sequence[int] | None = None, ax: Axes | None = None) -> Axes:
    """Each feature's weight in the given components; by default the first three."""
    ax = _axes(ax)
    shown = range(min(3, pca.n_components_)) if components is None else components
    features, width = np.arange(pca.n_features_in_), 0.8 / len(shown)
    for place, i in enumerate(shown):
        if len(features) <= _MAX_NAMED_TICKS:
            ax.bar(features - 0.4 + (place + 0.5) * width, pca.components_[i], width, label=f"PC{i + 1}")
        else:
            ax.plot(features, pca.components_[i], linewidth=1, label=f"PC{i + 1}")
    _name_features(ax, getattr(pca, "feature_names_in_", None), len(features))
    ax.set_ylabel("loading")
    ax.legend()
    return ax


def _field(checks: Checks | Sequence[Step], name: str) -> NDArray[Any]:
    return np.asarray(
        getattr(checks, name) if isinstance(checks, Checks) else [getattr(c, name) for c in checks]
    )


def _chart(ax: Axes, name: str, values: NDArray[Any], limits: NDArray[Any], alarms: NDArray[Any]) -> None:
    rows, alarms = np.arange(len(values)), alarms & (values > limits)
    ax.plot(rows, np.where(values > 0, values, np.nan), linewidth=0.6)
    ax.plot(rows, np.where(limits > 0, limits, np.nan), "k--", linewidth=1, label="limit")
    ax.plot(rows[alarms], values[alarms], "r.", markersize=3, label="alarm")
    ax.set(ylabel=name, yscale="log" if (values > 0).any() else "linear")


def index_chart(checks: Checks | Sequence[Step], ax: Axes | None = None) -> Axes:
    """The index row by row, with the alarms, and with outages shaded."""
    ax = _axes(ax)
    index = _field(checks, "index")
    outages = np.isinf(index)
    _chart(ax, "index", np.where(outages, np.nan, index), np.ones(len(index)), _field(checks, "alarm"))
    if outages.any():
        rows = np.flatnonzero(outages)
        ax.vlines(rows, 0, 1, "0.85", transform=ax.get_xaxis_transform(), label="outage")
    ax.set_xlabel("row")
    ax.legend(loc="upper left", ncols=3)
    return ax


def control_chart(checks: Checks | Sequence[Step], axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """T² above SPE, row by row, with their limits and the alarms."""
    if axes is None:
        axes = tuple(plt.subplots(2, sharex=True, layout="constrained")[1])
    for ax, (name, field) in zip(axes, (("T²", "t2"), ("SPE", "spe")), strict=True):
        _chart(ax, name, _field(checks, field), _field(checks, f"{field}_limit"), _field(checks, "alarm"))
    axes[0].legend(loc="upper left", ncols=2)
    axes[1].set_xlabel("row")
    return axes


def contributions(monitor: Monitor, row: Any, kind: str = "combined", ax: Axes | None = None) -> Axes:
    """Each sensor's part in one row's "t2", "spe" or "combined" index, with the largest in red."""
    ax = _axes(ax)
    values = getattr(monitor.contributions(row), kind)
    ax.bar(range(len(values)), values, color=["C3" if value == values.max() else "C0" for value in values])
    _name_features(ax, monitor.feature_names, len(values))
    ax.set_ylabel(f"contribution ({kind})")
    return ax
