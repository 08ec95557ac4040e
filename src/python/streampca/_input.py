"""Turns what users pass into something that the C++ library can read, without a whole copy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from ._names import Names, names_of

#: Types that the library reads in place.
NATIVE_TYPES = frozenset(np.dtype(code) for code in "df?bhilqBHILQ")


@dataclass(frozen=True)
class Blocks:
    """Rows that are converted a block at a time."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    convert: Callable[[slice], NDArray[Any]]

    def fetch(self, first: int, count: int) -> NDArray[np.float64]:
        return np.ascontiguousarray(self.convert(slice(first, first + count)), np.float64)


class Compressed(NamedTuple):
    """A sparse matrix, as the library reads it in place."""

    shape: tuple[int, int]
    by_columns: bool
    starts: NDArray[Any]
    places: NDArray[Any]
    values: NDArray[Any]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype


Rows: TypeAlias = NDArray[Any] | Blocks | Compressed


def _compressed(X: Any) -> Compressed:
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    if X.dtype.kind == "b":  # there True + True is True
        X = X.copy()
        X.sum_duplicates()
    values = X.data if X.dtype in NATIVE_TYPES and X.dtype.kind != "b" else X.data.astype(np.float64)
    return Compressed(X.shape, X.format == "csc", *map(np.ascontiguousarray, (X.indptr, X.indices, values)))


def is_half(dtype: Any) -> bool:
    """float16 and bfloat16, of NumPy or any other library."""
    return getattr(dtype, "itemsize", 2) == 2 and str(dtype).endswith("float16")


def _with_gaps(masked: Any) -> NDArray[np.float64]:
    return np.asarray(np.ma.filled(masked.astype(np.float64), np.nan))


def keeping_masks(X: Any) -> Any:
    """X in a form whose masks a conversion to an array would not drop."""
    if hasattr(type(X), "__dask_graph__"):
        return X.compute()
    if hasattr(type(X), "to_memory") and getattr(X, "format", None) in ("csr", "csc"):  # AnnData's, on disk
        return X.to_memory()
    if hasattr(type(X), "detach"):  # a PyTorch tensor, whose bfloat16 NumPy cannot take
        return X.detach().cpu().float().numpy() if is_half(X.dtype) else X.detach().cpu().numpy()
    if isinstance(X, Sequence) and any(isinstance(row, np.ma.MaskedArray) for row in X):
        return np.ma.stack(list(X))
    return X


def as_rows(X: Any) -> Rows:
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype in NATIVE_TYPES:
        return X
    if not sparse.issparse(X):
        X = keeping_masks(X)
    if is_half(getattr(X, "dtype", None)):
        X = X.astype(np.float32)
    if hasattr(type(X), "to_scipy_sparse") and X.ndim == 2:  # of the package `sparse`
        X = X.to_scipy_sparse()
    if sparse.issparse(X) and X.ndim == 2 and X.dtype.kind in "fiub":
        return _compressed(X)
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2 and X.dtype.kind in "fiubO":
        return Blocks(X.shape, X.dtype, lambda rows: _with_gaps(X[rows]))
    if hasattr(X, "iloc") and X.ndim == 1 and len(X) > 0 and np.ndim(X.iloc[0]) == 1:  # a column of vectors
        return as_rows(np.stack(list(X)))
    if hasattr(X, "iloc") and X.ndim == 2:
        types = set(X.dtypes)
        if len(types) == 1 and types <= NATIVE_TYPES:
            return X.to_numpy()  # type: ignore[no-any-return]
        if all(column.kind in "fiub" for column in types):
            return Blocks(
                X.shape, np.dtype(float), lambda rows: X.iloc[rows].to_numpy(float, na_value=np.nan)
            )
    # The library checks the values, and can name the place of a bad one.
    array = check_array(X, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0, input_name="X")
    if sparse.issparse(array):
        return _compressed(array)
    if array.dtype.kind in "mM":
        raise ValueError(f"X holds {array.dtype} values; times are not features")
    if array.dtype not in NATIVE_TYPES:
        return Blocks(array.shape, array.dtype, lambda rows: array[rows])
    return np.asarray(array)


def as_readings(X: Any) -> tuple[Rows, Names]:
    """A monitor's input, which the core passes here unless it is a plain array. One dimension is one row."""
    values = keeping_masks(X)
    one_row = np.ndim(values) == 1
    return as_rows(np.asanyarray(values, dtype=float)[np.newaxis] if one_row else values), names_of(X)


def as_weights(weights: Any) -> NDArray[np.float64]:
    """A masked weight becomes NaN, which the library refuses."""
    return _with_gaps(weights) if isinstance(weights, np.ma.MaskedArray) else np.asarray(weights, np.float64)


def with_enough_rows(
    rows: Rows, weights: NDArray[np.float64], wanted: int
) -> tuple[Rows, NDArray[np.float64]]:
    """To scikit-learn's `fit` a whole weight is repeated rows, even in the number of components."""
    whole = weights.shape == rows.shape[:1] and ((weights >= 0) & (weights == np.floor(weights))).all()
    if not whole or not np.count_nonzero(weights) < weights.sum() <= wanted:
        return rows, weights
    places = np.repeat(np.arange(len(weights)), weights.astype(int))
    if isinstance(rows, Compressed):
        kind = sparse.csc_array if rows.by_columns else sparse.csr_array
        matrix = kind((rows.values, rows.places, rows.starts), rows.shape)
        matrix.check_format()
        return _compressed(matrix[places]), np.ones(len(places))
    return (rows.fetch(0, len(weights)) if isinstance(rows, Blocks) else rows)[places], np.ones(len(places))
