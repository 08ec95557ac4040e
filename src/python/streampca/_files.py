"""Opening checkpoints and models."""

from os import PathLike

from . import _core, _metadata
from ._estimator import IncrementalPCA, frozen_from
from ._window import WindowedPCA


def load(path: str | PathLike[str]) -> IncrementalPCA | WindowedPCA:
    """Resume from a checkpoint. Its metadata is in `metadata_`."""
    state, keywords, stored = _core.load(path)
    pca = WindowedPCA(**keywords) if isinstance(state, _core.Window) else IncrementalPCA(**keywords)
    pca._state.take(state)  # type: ignore[arg-type]
    pca.metadata_ = _metadata.decode(stored)
    return pca


def load_model(path: str | PathLike[str]) -> IncrementalPCA:
    """The frozen model in a file of any kind. It transforms and monitors, but cannot learn."""
    model, names, stored = _core.load_model(path)
    pca = frozen_from(model, names)
    pca.metadata_ = _metadata.decode(stored)
    return pca
