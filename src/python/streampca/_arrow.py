"""Arrow tables, files, data sets and streams, through pyarrow. It is imported only once one is met."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import InvalidInput
from ._names import Names


def is_arrow(X: Any) -> bool:
    """pandas, xarray and Polars speak Arrow's protocol too, but their plain tables are read without it."""
    kind = type(X)
    if hasattr(kind, "iloc") or hasattr(kind, "dims"):
        return False
    if kind.__module__.startswith("polars"):
        types = X.dtypes if hasattr(kind, "dtypes") else [X.dtype]
        return any(column.is_nested() for column in types) and hasattr(kind, "__arrow_c_stream__")
    if kind.__module__.startswith("pyarrow"):
        return any(
            hasattr(kind, name)
            for name in ("to_batches", "iter_batches", "__arrow_c_array__", "__arrow_c_stream__")
        )
    return hasattr(kind, "__arrow_c_stream__")


def is_stream(X: Any) -> bool:
    """Whether reading uses it up."""
    return not any(hasattr(type(X), name) for name in ("__len__", "count_rows", "iter_batches"))


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_fixed_size_list(kind) or types.is_list(kind) or types.is_large_list(kind))


def _record_batches(X: Any, entries: int) -> Iterator[Any]:
    import pyarrow as pa

    if type(X).__module__.startswith("polars"):
        X = X.to_arrow()
    if isinstance(X, pa.Array | pa.ChunkedArray):
        X = pa.table({"values": X})
    if isinstance(X, pa.RecordBatch):
        X = pa.Table.from_batches([X])
    schema = getattr(X, "schema_arrow", None) or getattr(X, "schema", None)
    widths = [
        getattr(kind, "list_size", 1024 if _is_list(kind) else 1) for kind in getattr(schema, "types", [])
    ]
    rows = max(entries // max(sum(widths), 1), 1)
    if isinstance(X, pa.Table):
        yield from X.to_batches(rows)
    elif hasattr(X, "iter_batches"):
        for group in range(X.num_row_groups):  # one reader of them all would keep what it has read
            yield from X.iter_batches(rows, [group], use_threads=False)
    elif hasattr(X, "get_fragments"):
        yield from X.to_batches(
            batch_size=rows, batch_readahead=0, fragment_readahead=0, use_threads=False, **_unbuffered(X)
        )
    else:
        yield from X.to_batches() if hasattr(X, "to_batches") else pa.RecordBatchReader.from_stream(X)


def _unbuffered(dataset: Any) -> dict[str, Any]:
    from pyarrow.dataset import ParquetFileFormat, ParquetFragmentScanOptions

    is_parquet = isinstance(getattr(dataset, "format", None), ParquetFileFormat)
    return {"fragment_scan_options": ParquetFragmentScanOptions(pre_buffer=False)} if is_parquet else {}


def _numbers(name: str, values: Any) -> NDArray[Any]:
    """With NaN for a null."""
    import pyarrow as pa

    kind = values.type
    if pa.types.is_decimal(kind) or (pa.types.is_boolean(kind) and values.null_count):
        values = values.cast(pa.float64())
    elif not (pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        raise InvalidInput(f"column {name!r} holds {kind}, not numbers; select the features' columns")
    return np.asarray(values.to_numpy(zero_copy_only=False))


def _vectors(name: str, column: Any) -> NDArray[Any]:
    present = column.drop_null()
    lengths = np.unique(present.value_lengths())
    if len(lengths) > 1:
        raise InvalidInput(
            f"column {name!r} holds lists of {lengths[0]} and of {lengths[-1]} values; rows must be alike"
        )
    width = lengths[0] if len(lengths) else getattr(column.type, "list_size", 0)
    rows = _numbers(name, present.flatten()).reshape(len(present), width)
    if column.null_count == 0:
        return rows
    whole = np.full((len(column), width), np.nan, np.result_type(rows, np.float32))
    whole[np.asarray(column.is_valid())] = rows
    return whole


def arrow_pieces(X: Any, entries: int) -> Iterator[tuple[NDArray[Any], Names]]:
    """Each batch as an array. A column of lists is a row of features, which have no names."""
    for batch in _record_batches(X, entries):
        names = tuple(batch.schema.names)
        columns = [getattr(column, "storage", column) for column in batch.columns]  # as of a tensor type
        lists = [name for name, column in zip(names, columns, strict=True) if _is_list(column.type)]
        if lists and len(names) > 1:
            raise InvalidInput(
                f"column {lists[0]!r} holds vectors, but there are others beside it; select it alone"
            )
        if lists:
            yield _vectors(names[0], columns[0]), ()
        else:
            yield np.array(list(map(_numbers, names, columns))).reshape(len(names), len(batch)).T, names
