"""Fit and apply an IncrementalPCA on a Dask array or DataFrame, with any scheduler."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed
from numpy.typing import NDArray
from sklearn.base import clone

from . import _core
from ._estimator import IncrementalPCA
from ._input import NATIVE_TYPES, as_rows, keeping_masks
from ._names import check_features, names_of
from ._refining import warn_unless_converged
from ._signals import last_step


class _Shard:
    """What some chunks have taught. Unlike an estimator it is pickled bit for bit, with its pending rows."""

    def __init__(self, state: _core.Estimator) -> None:
        self.state = state

    def __getstate__(self) -> tuple[Any, ...]:
        return self.state.state_with_raw_rows()

    def __setstate__(self, stored: tuple[Any, ...]) -> None:
        self.state = _core.Estimator(*stored)


def _whole_rows(array: Any) -> Any:
    if hasattr(type(array), "to_dask_array") and array.ndim == 2:
        array = array if set(array.dtypes) <= NATIVE_TYPES else array.astype(float)  # NA becomes NaN
    elif not hasattr(array, "dtype"):  # a list or a table in memory
        array = np.asanyarray(keeping_masks(array))
    array = da.asanyarray(array)
    if array.ndim != 2:
        raise _core.InvalidInput(f"the array has {array.ndim} dimensions; it must have 2")
    return array.rechunk({1: -1}) if array.numblocks[1] > 1 else array


def _fit_chunk(template: IncrementalPCA, rows: NDArray[Any]) -> _Shard:
    return _Shard(clone(template).partial_fit(rows)._state)


def _merge(template: IncrementalPCA, first: _Shard, second: _Shard) -> _Shard:
    merged = copy.deepcopy(first.state)  # a task may be run again, so its inputs must not change
    merged.merge(template, second.state, template)
    return _Shard(merged)


def _multiply_chunk(empty: _core.Pass, rows: Any) -> _core.Pass:
    sums = empty.copy()
    sums.add(as_rows(rows), None)
    return sums


def _merge_sums(first: _core.Pass, second: _core.Pass) -> _core.Pass:
    merged = first.copy()
    merged.merge(second)
    return merged


def _in_tree(merge: Callable[[Any, Any], Any], level: list[Any]) -> Any:
    while len(level) > 1:
        merged = [delayed(merge)(a, b) for a, b in zip(level[::2], level[1::2], strict=False)]
        level = merged + level[2 * len(merged) :]
    return level[0]


def fit(estimator: IncrementalPCA, array: Any, **compute: Any) -> IncrementalPCA:
    """Fit `estimator` afresh and return it. `compute` goes to Dask, as in `scheduler="processes"`.

    Chunks are fitted in parallel and merged in a fixed tree, so the answer does not depend on the schedule.
    A truncated model is then refined, which computes the array again for each pass.
    """
    template = clone(estimator)
    chunks = _whole_rows(array).to_delayed().ravel()
    whole = _in_tree(partial(_merge, template), [delayed(_fit_chunk)(template, rows) for rows in chunks])
    state = copy.deepcopy(whole.compute(**compute).state)  # Dask may have cached the result
    if state.n_samples_seen == 0:
        raise _core.InvalidInput("fit: the array has no rows to use")
    refinement, version = state.begin_refinement(template, 1)
    while not refinement.done and template.max_passes != 1:
        empty = delayed(refinement.next_pass(), traverse=False)
        sums = _in_tree(_merge_sums, [delayed(_multiply_chunk)(empty, rows) for rows in chunks])
        refinement.take(sums.compute(**compute))
    state.end_refinement(refinement, version)
    state.rename(names_of(array))
    warn_unless_converged(state, bool(template.whiten), template.tolerance, stacklevel=2)
    last_step(estimator._state.take, state)
    return estimator


def _transform_chunk(rows: NDArray[Any], model: IncrementalPCA) -> NDArray[Any]:
    return np.asarray(model.transform(rows))


def transform(estimator: IncrementalPCA, array: Any) -> Any:
    """The scores under the model as it is now, as a lazy Dask array."""
    model, names = estimator._snapshot()
    rows = _whole_rows(array)
    check_features(estimator, model.n_features, names, rows.shape[1], names_of(array))
    unnamed = estimator._frozen(model, ())  # as the chunks are
    meta = _transform_chunk(np.empty((0, rows.shape[1]), rows.dtype), unnamed)
    chunks = (rows.chunks[0], (model.n_components,))
    return rows.map_blocks(_transform_chunk, delayed(unnamed), chunks=chunks, meta=meta, dtype=meta.dtype)
