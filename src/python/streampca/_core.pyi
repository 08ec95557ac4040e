from collections.abc import Callable
from enum import Enum
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Path: TypeAlias = str | PathLike[str]
_Floats: TypeAlias = NDArray[np.float64]

class InvalidInput(ValueError): ...
class InvalidCheckpoint(ValueError): ...
class NumericalError(ArithmeticError): ...

class Solver(Enum):
    automatic = 0
    exact = 1
    truncated = 2

class Missing(Enum):
    reject = 0
    skip_row = 1
    impute = 2

class SpeMethod(Enum):
    three_moment = 0
    jackson_mudholkar = 1

class Options:
    n_components: int | None
    variance_fraction: float | None
    center: bool
    standardize: bool
    whiten: bool
    solver: Solver
    half_life: float | None
    missing: Missing
    extra_components: int | None
    block_rows: int | None

class MonitorOptions:
    def __init__(
        self, confidence: float, method: SpeMethod, consecutive: int, t2: float | None, spe: float | None, /
    ) -> None: ...

class Model:
    n_components: int
    n_features: int
    n_samples_seen: int
    options: Options
    total_variance: float
    noise_variance: float
    is_exact: bool
    missed_variance: float
    components: _Floats
    singular_values: _Floats
    explained_variance: _Floats
    explained_variance_ratio: _Floats
    mean: _Floats
    variance: _Floats
    scale: _Floats
    component_errors: _Floats
    training_errors: _Floats
    def transform(self, rows: object, single: bool, /) -> NDArray[Any]: ...
    def inverse_transform(self, rows: object, single: bool, /) -> NDArray[Any]: ...
    def reconstruction_error(self, rows: object, single: bool, /) -> NDArray[Any]: ...
    def score_samples(self, rows: object, single: bool, /) -> NDArray[Any]: ...
    def truncated(self, n_components: int, /) -> Model: ...
    def aligned_to(self, previous: Model, /) -> Model: ...
    def save(self, path: _Path, metadata: dict[bytes, bytes], /) -> None: ...

class Estimator:
    n_samples_seen: int
    n_features: int
    options: Options
    def __init__(self, options: Options, /) -> None: ...
    def partial_fit(
        self, rows: object, weights: object, progress: Callable[[int], object] | None, /
    ) -> None: ...
    def merge(self, other: Estimator, /) -> None: ...
    def model(self) -> Model: ...
    def save(self, path: _Path, metadata: dict[bytes, bytes], /) -> None: ...

class Monitor:
    t2_limit: float
    spe_limit: float
    model: Model
    def __init__(self, model: Model, options: MonitorOptions, /) -> None: ...
    def check(self, rows: object, /) -> tuple[_Floats, _Floats, _Floats, _Floats, NDArray[np.bool_]]: ...
    def contributions(self, row: object, /) -> tuple[_Floats, _Floats, _Floats]: ...
    def calibrate(self, rows: object, /) -> None: ...

class AdaptiveMonitor:
    warming_up: bool
    def __init__(
        self,
        options: Options,
        warmup: int,
        refresh: int,
        hold_off: int,
        stuck_after: int | None,
        limits: MonitorOptions,
        /,
    ) -> None: ...
    def step(self, row: object, /) -> tuple[float, float, float, float, bool, bool, bool, int | None]: ...
    def relearn(self) -> None: ...
    def monitor(self) -> Monitor: ...
    def save(self, path: _Path, metadata: dict[bytes, bytes], /) -> None: ...

def load(path: _Path, /) -> tuple[Estimator, dict[bytes, bytes]]: ...
def load_model(path: _Path, /) -> tuple[Model, dict[bytes, bytes]]: ...
def load_monitor(path: _Path, /) -> tuple[AdaptiveMonitor, dict[bytes, bytes]]: ...
def describe_difference(a: Options, b: Options, /) -> str: ...
def version() -> str: ...
def backend() -> str: ...
