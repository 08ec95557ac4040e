"""Fit and apply an IncrementalPCA on a Dask array, with any scheduler."""

import copy
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.base import clone

from ._core import InvalidInput
from ._estimator import IncrementalPCA


def _whole_rows(array: Any) -> Any:
    array = da.asanyarray(array)
    if array.ndim != 2:
        raise InvalidInput(f"the array has {array.ndim} dimensions; it must have 2")
    return array.rechunk({1: -1}) if array.numblocks[1] > 1 else array


def _fit_chunk(template: IncrementalPCA, rows: NDArray[Any]) -> IncrementalPCA:
    shard: IncrementalPCA = clone(template)
    return shard.partial_fit(rows)


def _merge(first: IncrementalPCA, second: IncrementalPCA) -> IncrementalPCA:
    return copy.copy(first).merge(second)  # a task may be run again, so its inputs must not change


def fit(estimator: IncrementalPCA, array: Any, **compute: Any) -> IncrementalPCA:
    """Fit `estimator` afresh and return it. `compute` goes to Dask, as in `scheduler="processes"`.

    Chunks are fitted in parallel and merged in a fixed tree, so the answer does not depend on the schedule.
    """
    template = clone(estimator)
    level = [delayed(_fit_chunk)(template, rows) for rows in _whole_rows(array).to_delayed().ravel()]
    while len(level) > 1:
        merged = [delayed(_merge)(a, b) for a, b in zip(level[::2], level[1::2], strict=False)]
        level = merged + level[2 * len(merged) :]
    result = level[0].compute(**compute)
    if not result.__sklearn_is_fitted__():
        raise InvalidInput("fit: the array has no rows to use")
    estimator._adopt(result._fitted_state())
    return estimator


def _transform_chunk(rows: NDArray[Any], model: IncrementalPCA) -> NDArray[Any]:
    return np.asarray(model.transform(rows))


def transform(estimator: IncrementalPCA, array: Any) -> Any:
    """The scores under the model as it is now, as a lazy Dask array."""
    array = _whole_rows(array)
    model = estimator.truncated(estimator.n_components_)
    meta = _transform_chunk(np.empty((0, array.shape[1]), array.dtype), model)
    chunks = (array.chunks[0], (model.n_components_,))
    return array.map_blocks(_transform_chunk, delayed(model), chunks=chunks, meta=meta, dtype=meta.dtype)
