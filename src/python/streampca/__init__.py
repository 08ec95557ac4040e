"""Fast, accurate streaming PCA: a drop-in for scikit-learn's IncrementalPCA."""

from . import _core
from ._core import (
    InvalidCheckpoint,
    InvalidInput,
    NumericalError,
    backend,
    kernel_target,
    set_thread_count,
    thread_count,
)
from ._estimator import IncrementalPCA
from ._files import load, load_model
from ._monitor import AdaptiveMonitor, Checks, Contributions, Monitor, Step, load_monitor
from ._window import WindowedPCA

__version__ = _core.version()

__all__ = [
    "AdaptiveMonitor",
    "Checks",
    "Contributions",
    "IncrementalPCA",
    "InvalidCheckpoint",
    "InvalidInput",
    "Monitor",
    "NumericalError",
    "Step",
    "WindowedPCA",
    "backend",
    "kernel_target",
    "load",
    "load_model",
    "load_monitor",
    "set_thread_count",
    "thread_count",
]
