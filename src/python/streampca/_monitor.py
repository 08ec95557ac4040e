"""Alarms on rows of sensor readings."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core, _metadata, _pickles
from ._estimator import IncrementalPCA, frozen_from
from ._projection import Projection
from ._signals import last_step

_Self = TypeVar("_Self")
_Floats = NDArray[np.float64]


class Checks(NamedTuple):
    """One entry a row. Above an `index` of 1 a row is not normal; `suspect` is a sensor's place, or -1."""

    t2: _Floats
    spe: _Floats
    t2_limit: _Floats
    spe_limit: _Floats
    alarm: NDArray[np.bool_]
    index: _Floats  # type: ignore[assignment]
    n_missing: NDArray[np.intp]
    suspect: NDArray[np.intp]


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
    index: float  # type: ignore[assignment]
    n_missing: int
    suspect: int | None
    drift: float
    stalled: bool


class _Sensors:
    """What both kinds of monitor share: one state, which holds the sensors' names too."""

    metadata_: dict[str, str]
    _state: _core.Monitor | _core.AdaptiveMonitor

    @property
    def feature_names(self) -> list[str] | None:
        return list(self._state.names) or None

    @feature_names.setter
    def feature_names(self, names: Iterable[str] | None) -> None:
        self._state.names = () if names is None else tuple(map(str, names))

    def save(self, path: str | PathLike[str], metadata: Mapping[str, str] | None = None) -> None:
        """Atomically write a file from which `load_monitor` goes on, bit for bit."""
        self._state.save(path, _metadata.encode(metadata))

    def __copy__(self: _Self) -> _Self:
        return copy.deepcopy(self)  # two monitors must never share a state that changes in place


class Monitor(_Sensors):
    """Checks rows against a frozen model. For real sensors, make one with `trained_on`.

    `Monitor(pca)` has the textbook's limits on T² and SPE, and later changes to `pca` have no effect.
    An alarm needs `consecutive` rows over a limit, counted across calls. `t2_limit` and `spe_limit` set
    limits by hand.
    """

    _state: _core.Monitor

    def __init__(
        self,
        pca: Projection,
        confidence: float = 0.99,
        spe_method: str = "three_moment",
        *,
        consecutive: int = 1,
        t2_limit: float | None = None,
        spe_limit: float | None = None,
    ) -> None:
        limits = _core.MonitorOptions(confidence, spe_method, consecutive, t2_limit, spe_limit)
        self._state = _core.Monitor(*pca._snapshot(), limits)

    @classmethod
    def trained_on(
        cls, X: Any, confidence: float = 0.99, *, consecutive: int = 1, spe_method: str = "three_moment"
    ) -> Monitor:
        """From at least 100 consecutive rows of normal operation, which may have gaps."""
        limits = _core.MonitorOptions(confidence, spe_method, consecutive, None, None)
        return _holding(cls, _core.Monitor.trained_on(X, limits))

    @property
    def t2_limit(self) -> float:
        return self._state.t2_limit

    @property
    def spe_limit(self) -> float:
        return self._state.spe_limit

    @property
    def model(self) -> IncrementalPCA:
        """The frozen model."""
        return frozen_from(self._state.model, self._state.names)

    def check(self, X: Any) -> Checks:
        return last_step(self._state.check, X, Checks)  # type: ignore[no-any-return]

    def contributions(self, row: Any) -> Contributions:
        return Contributions(*self._state.contributions(row))

    def calibrate(self, X: Any) -> Monitor:
        """Set every limit from consecutive normal rows that the model was not fitted on."""
        last_step(self._state.calibrate, X)
        return self


class _MonitorInForce(Monitor):
    """A copy of an adaptive monitor's. It refuses the changes that would seem to reach the original."""

    def calibrate(self, X: Any) -> Monitor:
        raise _core.InvalidInput(
            "calibrate: an AdaptiveMonitor sets its own limits; copy.copy(live.monitor) can be calibrated"
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"this is a copy; set {name} on the AdaptiveMonitor itself")

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (Monitor,), vars(self)


class AdaptiveMonitor(_Sensors):
    """Scores each row, and learns it unless it is far out, so it follows slow drift but not faults.

    `options` are keywords of IncrementalPCA, such as `standardize`, `half_life` and `missing`. None is
    needed. Without `n_components`, gaps are accepted unless `missing` says otherwise.
    """

    _state: _core.AdaptiveMonitor

    def __init__(
        self,
        n_components: int | float | None = None,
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
        if n_components is None:
            options.setdefault("missing", "impute")
        learning = IncrementalPCA(n_components, **options)
        self._state = _core.AdaptiveMonitor(learning, warmup, refresh, hold_off, stuck_after, limits)

    @property
    def warming_up(self) -> bool:
        return self._state.warming_up

    @property
    def monitor(self) -> Monitor:
        """A copy of the current model and limits, for contributions."""
        return _holding(_MonitorInForce, self._state.monitor())

    @property
    def drift(self) -> _Floats:
        """How far each sensor's mean has moved since the warm-up, in standard deviations of then."""
        return np.array(self._state.drift)

    def step(self, row: Any) -> Step:
        return last_step(self._state.step, row, Step)  # type: ignore[no-any-return]

    def relearn(self, *, keep_scoring: bool = False) -> None:
        """Warm up again, for a change that is meant. The old model may go on scoring meanwhile."""
        last_step(self._state.relearn, keep_scoring)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(_pickles.upgraded_monitor(attributes))


def _holding(kind: type[_Self], state: _core.Monitor | _core.AdaptiveMonitor) -> _Self:
    monitor = object.__new__(kind)
    vars(monitor)["_state"] = state
    return monitor


def load_monitor(path: str | PathLike[str]) -> Monitor | AdaptiveMonitor:
    """Resume a monitor of either kind. The file's metadata is in `metadata_`."""
    state, stored = _core.load_monitor(path)
    monitor = (
        _holding(Monitor, state) if isinstance(state, _core.Monitor) else _holding(AdaptiveMonitor, state)
    )
    monitor.metadata_ = _metadata.decode(stored)
    return monitor
