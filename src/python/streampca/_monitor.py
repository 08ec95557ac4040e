"""Alarms from Hotelling's T² and the squared prediction error (SPE)."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _metadata
from ._estimator import IncrementalPCA, _restore
from ._input import Rows, as_row_or_rows, sensor_names
from ._options import choice, to_options

_Floats = NDArray[np.float64]


class Checks(NamedTuple):
    """One entry a row. A row with gaps has limits of its own."""

    t2: _Floats
    spe: _Floats
    t2_limit: _Floats
    spe_limit: _Floats
    alarm: NDArray[np.bool_]


class Contributions(NamedTuple):
    """One entry a sensor. The largest `combined` entry is the likeliest fault."""

    t2: _Floats
    spe: _Floats
    combined: _Floats


class Step(NamedTuple):
    """What one step of an AdaptiveMonitor found and did."""

    t2: float
    spe: float
    t2_limit: float
    spe_limit: float
    alarm: bool
    warming_up: bool
    learned: bool
    stuck_sensor: int | None


def _limits(
    confidence: float, spe_method: str, consecutive: int, t2_limit: float | None, spe_limit: float | None
) -> _core.MonitorOptions:
    method = choice(_core.SpeMethod, "spe_method", spe_method)
    return _core.MonitorOptions(confidence, method, consecutive, t2_limit, spe_limit)


def _matching_rows(X: Any, names: list[str] | None) -> Rows:
    if names and (given := sensor_names(X)) and given != names:
        raise _core.InvalidInput(f"the sensors are {given}, but the model has {names}, in that order")
    return as_row_or_rows(X)


class Monitor:
    """Checks rows against the model as it is now; later changes to `pca` have no effect.

    An alarm needs `consecutive` rows over a limit, counted across calls. `t2_limit` and `spe_limit` set
    limits by hand.
    """

    def __init__(
        self,
        pca: IncrementalPCA,
        confidence: float = 0.99,
        spe_method: str = "three_moment",
        *,
        consecutive: int = 1,
        t2_limit: float | None = None,
        spe_limit: float | None = None,
    ) -> None:
        self._core = _core.Monitor(
            pca._model(), _limits(confidence, spe_method, consecutive, t2_limit, spe_limit)
        )
        self.feature_names = pca._names()

    @property
    def t2_limit(self) -> float:
        return self._core.t2_limit

    @property
    def spe_limit(self) -> float:
        return self._core.spe_limit

    @property
    def model(self) -> IncrementalPCA:
        """The frozen model."""
        return _restore(self._core.model, _metadata.encode(None, self.feature_names))

    def check(self, X: Any) -> Checks:
        return Checks(*self._core.check(_matching_rows(X, self.feature_names)))

    def contributions(self, row: Any) -> Contributions:
        return Contributions(*self._core.contributions(_matching_rows(row, self.feature_names)))

    def calibrate(self, X: Any) -> Monitor:
        """Set both limits from normal rows that the model was not fitted on."""
        self._core.calibrate(_matching_rows(X, self.feature_names))
        return self


class AdaptiveMonitor:
    """Scores each row and then learns it if it was quiet, so it follows slow drift but not faults.

    `options` are keywords of IncrementalPCA, such as `standardize`, `half_life` and `missing`.
    """

    metadata_: dict[str, str]

    def __init__(
        self,
        n_components: int | float,
        *,
        warmup: int = 500,
        refresh: int = 200,
        hold_off: int = 10,
        stuck_after: int | None = None,
        confidence: float = 0.99,
        spe_method: str = "three_moment",
        consecutive: int = 1,
        t2_limit: float | None = None,
        spe_limit: float | None = None,
        **options: Any,
    ) -> None:
        limits = _limits(confidence, spe_method, consecutive, t2_limit, spe_limit)
        learning = to_options({"n_components": n_components, **options})
        self._core = _core.AdaptiveMonitor(learning, warmup, refresh, hold_off, stuck_after, limits)
        self.feature_names: list[str] | None = None

    @property
    def warming_up(self) -> bool:
        return self._core.warming_up

    @property
    def monitor(self) -> Monitor:
        """A copy of the current model and limits, for contributions."""
        monitor = Monitor.__new__(Monitor)
        monitor._core, monitor.feature_names = self._core.monitor(), self.feature_names
        return monitor

    def step(self, row: Any) -> Step:
        if type(row) is np.ndarray:
            return Step._make(self._core.step(as_row_or_rows(row)))
        result = Step._make(self._core.step(_matching_rows(row, self.feature_names)))
        self.feature_names = self.feature_names or sensor_names(row)
        return result

    def relearn(self) -> None:
        """Forget the model and warm up again: for a change that is meant."""
        self._core.relearn()
        self.feature_names = None

    def save(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        self._core.save(path, _metadata.encode(metadata, self.feature_names))


def load_monitor(path: str | PathLike[str]) -> AdaptiveMonitor:
    """Resume an AdaptiveMonitor. The checkpoint's metadata is in `metadata_`."""
    monitor = AdaptiveMonitor.__new__(AdaptiveMonitor)
    monitor._core, stored = _core.load_monitor(path)
    monitor.metadata_, monitor.feature_names = _metadata.decode(stored)
    return monitor
