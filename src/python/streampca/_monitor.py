"""Alarms from Hotelling's T² and the squared prediction error (SPE)."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core, _metadata, _pickles
from ._estimator import IncrementalPCA, restore_frozen
from ._signals import last_step

_Self = TypeVar("_Self")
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


class _Sensors:
    """What both kinds of monitor share: one state, which holds the sensors' names too."""

    _state: _core.Monitor | _core.AdaptiveMonitor

    @property
    def feature_names(self) -> list[str] | None:
        return list(self._state.names) or None

    @feature_names.setter
    def feature_names(self, names: Iterable[str] | None) -> None:
        self._state.names = () if names is None else tuple(map(str, names))

    def __copy__(self: _Self) -> _Self:
        return copy.deepcopy(self)  # two monitors must never share a state that changes in place


class Monitor(_Sensors):
    """Checks rows against the model as it is now; later changes to `pca` have no effect.

    An alarm needs `consecutive` rows over a limit, counted across calls. `t2_limit` and `spe_limit` set
    limits by hand.
    """

    _state: _core.Monitor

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
        limits = _core.MonitorOptions(confidence, spe_method, consecutive, t2_limit, spe_limit)
        self._state = _core.Monitor(*pca._snapshot(), limits)

    @property
    def t2_limit(self) -> float:
        return self._state.t2_limit

    @property
    def spe_limit(self) -> float:
        return self._state.spe_limit

    @property
    def model(self) -> IncrementalPCA:
        """The frozen model."""
        return restore_frozen(self._state.model, self._state.names, {})

    def check(self, X: Any) -> Checks:
        return last_step(self._state.check, X, Checks)  # type: ignore[no-any-return]

    def contributions(self, row: Any) -> Contributions:
        return Contributions(*self._state.contributions(row))

    def calibrate(self, X: Any) -> Monitor:
        """Set both limits from normal rows that the model was not fitted on."""
        last_step(self._state.calibrate, X)
        return self


class AdaptiveMonitor(_Sensors):
    """Scores each row and then learns it if it was quiet, so it follows slow drift but not faults.

    `options` are keywords of IncrementalPCA, such as `standardize`, `half_life` and `missing`.
    """

    metadata_: dict[str, str]
    _state: _core.AdaptiveMonitor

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
        limits = _core.MonitorOptions(confidence, spe_method, consecutive, t2_limit, spe_limit)
        learning = IncrementalPCA(n_components, **options)
        self._state = _core.AdaptiveMonitor(learning, warmup, refresh, hold_off, stuck_after, limits)

    @property
    def warming_up(self) -> bool:
        return self._state.warming_up

    @property
    def monitor(self) -> Monitor:
        """A copy of the current model and limits, for contributions."""
        monitor = Monitor.__new__(Monitor)
        monitor._state = self._state.monitor()
        return monitor

    def step(self, row: Any) -> Step:
        return last_step(self._state.step, row, Step)  # type: ignore[no-any-return]

    def relearn(self) -> None:
        """Forget the model and warm up again: for a change that is meant."""
        last_step(self._state.relearn)

    def save(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        self._state.save(path, _metadata.encode(metadata))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(_pickles.upgraded_monitor(attributes))


def load_monitor(path: str | PathLike[str]) -> AdaptiveMonitor:
    """Resume an AdaptiveMonitor. The checkpoint's metadata is in `metadata_`."""
    monitor = AdaptiveMonitor.__new__(AdaptiveMonitor)
    monitor._state, stored = _core.load_monitor(path)
    monitor.metadata_ = _metadata.decode(stored)
    return monitor
