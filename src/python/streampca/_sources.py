"""Rows that are read a piece at a time: arrays on disk, Arrow, and iterables of batches."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ._arrow import arrow_pieces, is_arrow, is_stream
from ._core import InvalidInput
from ._input import Rows, as_rows, as_weights, is_half
from ._names import Names, names_of

_PIECE_ENTRIES = 1 << 21


class Piece(NamedTuple):
    rows: Rows
    weights: NDArray[np.float64] | None
    names: Names


def _is_sliced(X: Any) -> bool:
    kind = type(X)
    in_memory = sparse.issparse(X) or hasattr(kind, "iloc") or hasattr(kind, "to_scipy_sparse")
    return not in_memory and hasattr(kind, "__getitem__") and len(_shape_of(X)) == 2


def _shape_of(X: Any) -> tuple[Any, ...]:
    return tuple(X.get_shape() if hasattr(type(X), "get_shape") else getattr(X, "shape", ()))


def is_lazy(X: Any) -> bool:
    """Whether X is read through `pieces_of`, and not as one matrix."""
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and is_half(X.dtype)
    if isinstance(X, str | os.PathLike):
        raise InvalidInput(
            f"X is the path {X!r}; pass its rows, as from numpy.load or pyarrow.dataset.dataset"
        )
    if hasattr(type(X), "partitions") and getattr(X, "ndim", 0) == 2:  # of Dask
        return True
    if isinstance(X, Sequence):
        return len(X) > 0 and getattr(X[0], "ndim", 0) == 2
    if sparse.issparse(X) or isinstance(X, Mapping | set):
        return False
    is_array = hasattr(type(X), "__array__") or hasattr(type(X), "shape")
    return is_arrow(X) or _is_sliced(X) or (not is_array and (isinstance(X, Iterable) or callable(X)))


def is_one_shot(X: Any) -> bool:
    return isinstance(X, Iterator) or (is_lazy(X) and is_arrow(X) and is_stream(X))


def _slices(X: Any) -> Iterator[Any]:
    """Stretches of whole chunks, where those are not too large."""
    n_rows, width = _shape_of(X)
    chunks = (getattr(X, "chunks", None) or (1,))[0]
    chunk = max(chunks) if isinstance(chunks, tuple) else chunks
    chunk = chunk if chunk * width <= 32 * _PIECE_ENTRIES else 1
    entries = _PIECE_ENTRIES // (16 if isinstance(X, np.ndarray) else 1)  # what is in memory stays in cache
    first, count = 0, max(entries // max(width * chunk, 1), 1) * chunk
    while first == 0 or first < n_rows:
        yield (piece := X[first : min(first + count, n_rows)])
        first += count
        if sparse.issparse(piece):  # then its non-zeros count
            count = min(count * 2 * _PIECE_ENTRIES // max(piece.nnz, 1) + 1, 8 * count)


def _dask_pieces(X: Any) -> Iterator[Any]:
    """A few chunks at a time, so that they are computed side by side, and each only once."""
    if not hasattr(type(X), "blocks"):
        return (part.compute() for part in X.partitions)
    sizes = np.nan_to_num(np.array(X.chunks[0], float) * X.shape[1], nan=_PIECE_ENTRIES)
    groups = np.array([0, *accumulate(sizes)])[:-1] // _PIECE_ENTRIES
    starts = [*np.flatnonzero(np.diff(groups, prepend=-1)), len(sizes)]
    return (X.blocks[start:end].compute() for start, end in pairwise(starts))


def _parts(X: Any) -> Iterator[tuple[Any, Names]]:
    """Matrices in memory, each with its names."""
    if not is_lazy(X):
        yield X, names_of(X)
    elif hasattr(type(X), "var_names"):  # AnnData
        yield from ((rows, tuple(map(str, X.var_names))) for rows, _ in _parts(X.X))
    elif hasattr(type(X), "partitions"):
        yield from ((piece, names_of(piece)) for piece in _dask_pieces(X))
    elif is_arrow(X):
        yield from arrow_pieces(X, _PIECE_ENTRIES)
    elif _is_sliced(X):
        yield from ((piece, names_of(piece)) for piece in _slices(X))
    else:
        for batch in X() if callable(X) and not isinstance(X, Iterable) else X:
            yield from _parts(_checked_batch(batch))


def is_pair(batch: Any) -> bool:
    return (
        isinstance(batch, tuple | list)
        and len(batch) == 2
        and np.ndim(batch[0]) == 2
        and np.ndim(batch[1]) == 1
    )


def _checked_batch(batch: Any) -> Any:
    if is_pair(batch):
        raise InvalidInput("a batch is a pair, such as (rows, labels); let the iterable give the rows alone")
    if isinstance(batch, np.ndarray | Sequence) and np.ndim(batch) == 1:  # one row
        return np.asanyarray(batch)[np.newaxis]
    return batch


def pieces_of(X: Any, sample_weight: Any = None) -> Iterator[Piece]:
    """The rows of anything, in order, with their share of the weights."""
    weights = None if sample_weight is None else as_weights(sample_weight)
    if not is_lazy(X):
        yield Piece(as_rows(X), weights, names_of(X))
        return
    first = 0
    for part, names in _parts(X):
        rows = as_rows(part)
        own = None if weights is None else weights.ravel()[first : first + rows.shape[0]]
        first += rows.shape[0]
        if weights is not None and first > weights.size:
            break
        yield Piece(rows, own, names)
    if weights is not None and first != weights.size:
        known = f"at least {first}" if first > weights.size else first
        raise InvalidInput(f"there are {weights.size} weights for {known} rows; give one for each row")
