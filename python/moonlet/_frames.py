"""pandas, Polars and Arrow tables, and arrays, as columns for the native library.

Only the storage is translated here. What a text means is for the rules that read files.
"""

import contextlib
import datetime
import functools
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _native

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
# pandas takes as long to hand out a column as to copy this many numbers, or to box this many cells.
_MOST_COPIED_ROWS, _MOST_BOXED_ROWS = 5000, 100


class Column(NamedTuple):
    name: str
    kind: Literal["number", "date", "text", "category"]
    values: NDArray[Any]  # Numbers or seconds with NaN for a gap, or positions in `texts` or -1.
    texts: list[str]


def is_from(library: str, kind: str, value: object) -> bool:
    """Without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def is_gap(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, (float, np.floating, np.datetime64)) and bool(value != value)


def text_of(value: object) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    # Bytes that are no UTF-8 are refused later, under their column's name.
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def _coded(name: str, codes: Any, distinct: Iterable[object], is_category: bool) -> Column:
    texts = ["" if is_gap(value) else text_of(value) for value in distinct]
    return Column(
        name, "category" if is_category else "text", np.require(codes, np.int32, ["C", "A"]), texts
    )


def _from_objects(name: str, cells: Iterable[object], is_category: bool = False) -> Column:
    positions: dict[str, int] = {}
    codes = [
        -1 if is_gap(cell) else positions.setdefault(text_of(cell), len(positions))
        for cell in cells
    ]
    return _coded(name, codes, positions, is_category)


def from_numpy(name: str, cells: NDArray[Any]) -> Column:
    kind = cells.dtype.kind
    if kind in "iuf":
        is_read_in_place = cells.dtype in _FLOATS and cells.flags.aligned
        return Column(name, "number", cells if is_read_in_place else cells.astype(np.float64), [])
    if kind == "b":
        return _coded(name, cells, (False, True), is_category=True)
    if kind in "mM":
        since = cells - np.datetime64(0, "s") if kind == "M" else cells
        return Column(name, "date" if kind == "M" else "number", since / np.timedelta64(1, "s"), [])
    if kind in "OUST":
        return _from_objects(name, cells.tolist())
    raise _unreadable(name, cells.dtype)


def _unreadable(name: str, dtype: object) -> ValueError:
    return ValueError(f"Column {name!r} holds {dtype}. Give real numbers, text, booleans or dates.")


def _from_pandas(name: str, series: Any) -> Column:
    pandas = sys.modules["pandas"]
    if series.dtype == object:
        # Arrow refuses broken text without naming its column, which we do later.
        with contextlib.suppress(UnicodeEncodeError):
            series = series.infer_objects()
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_numpy(name, series.to_numpy())
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(name, sys.modules["pyarrow"].array(series))
    if isinstance(dtype, pandas.CategoricalDtype):
        return _coded(
            name, series.cat.codes.to_numpy(), dtype.categories.tolist(), is_category=True
        )
    if isinstance(dtype, pandas.PeriodDtype):
        return from_numpy(name, series.dt.to_timestamp().to_numpy())
    if dtype.kind in "iuf":
        return from_numpy(name, series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind == "M":
        moments = pandas.DatetimeIndex(pandas.to_datetime(series, utc=True))
        return from_numpy(name, moments.tz_localize(None).to_numpy())
    if dtype.kind == "m":
        return from_numpy(name, pandas.TimedeltaIndex(series).to_numpy())
    try:
        codes, distinct = series.factorize()
    except TypeError:
        raise _unreadable(name, "lists or other containers") from None
    return _coded(name, codes, distinct.tolist(), is_category=dtype.kind == "b")


def _from_polars(name: str, series: Any) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype.is_numeric() or dtype == polars.Null:
        return from_numpy(name, series.cast(polars.Float64).to_numpy())
    if dtype in (polars.Date, polars.Datetime, polars.Duration):
        return from_numpy(name, series.to_numpy())
    if dtype.is_nested():
        raise _unreadable(name, dtype)
    if dtype not in (polars.String, polars.Categorical, polars.Enum):
        return _from_objects(name, series.to_list(), is_category=dtype == polars.Boolean)
    texts = series.cast(polars.String)
    distinct = texts.drop_nulls().unique(maintain_order=True).to_list()
    codes = texts.cast(polars.Enum(distinct)).to_physical().cast(polars.Int32).fill_null(-1)
    return _coded(name, codes.to_numpy(), distinct, is_category=dtype != polars.String)


def _from_arrow(name: str, cells: Any) -> Column:
    types = sys.modules["pyarrow"].types
    kind = cells.type
    if hasattr(cells, "combine_chunks"):
        cells = cells.combine_chunks()
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return from_numpy(name, cells.cast("float64", safe=False).to_numpy(zero_copy_only=False))
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        return from_numpy(name, cells.to_numpy(zero_copy_only=False))
    try:
        coded = cells.dictionary_encode()
    except NotImplementedError:
        raise _unreadable(name, kind) from None
    codes = coded.indices.cast("int32").fill_null(-1).to_numpy()
    is_category = types.is_dictionary(kind) or types.is_boolean(kind)
    return _coded(name, codes, coded.dictionary.to_pylist(), is_category)


def _is_arrow(value: object) -> bool:
    return is_from("pyarrow", "Table", value) or is_from("pyarrow", "RecordBatch", value)


def _is_plain_number(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def is_frame(value: object) -> bool:
    return _is_arrow(value) or any(is_from(of, "DataFrame", value) for of in ("pandas", "polars"))


def labels_of(frame: Any) -> list[Any]:
    columns = frame.schema.names if _is_arrow(frame) else frame.columns
    return list(columns.tolist() if hasattr(columns, "tolist") else columns)


def _positional_name(position: int) -> str:
    return f"column{position + 1}"


def positional_names(count: int) -> list[str]:
    return list(map(_positional_name, range(count)))


def _checked_array(X: Any, min_rows: int) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(X.mask, np.nan if X.dtype.kind in "iuf" else np.array(None), X.data)
    # A list that mixes numbers and text keeps both.
    array = np.asarray(X, None if hasattr(X, "__array__") else object)
    if array.ndim == 0:
        raise ValueError(f"X must be a pandas or Polars DataFrame, or an array, not {type(X)}.")
    return check_array(array, dtype=None, ensure_all_finite=False, ensure_min_samples=min_rows)


class Frame:
    """A table whose columns are converted when they are asked for."""

    def __init__(self, X: Any, min_rows: int = 1) -> None:
        if scipy.sparse.issparse(X):
            raise ValueError("Sparse input is for MLPClassifier and MLPRegressor, not for tables.")
        self.data = X = X if is_frame(X) else _checked_array(X, min_rows)
        by_position = list(range(X.shape[1]))
        labels = labels_of(X) if is_frame(X) else by_position
        self.has_names = labels != by_position
        self.names = list(map(str, labels))
        if set(labels) == set(by_position):  # pandas' labels for a file with no header.
            self.names = [_positional_name(int(label)) for label in labels]
        self.rows: int = X.shape[0]

    def column(self, position: int) -> Column:
        name = self.names[position]
        if isinstance(self.data, np.ndarray):
            return from_numpy(name, self.data[:, position])
        if is_from("polars", "DataFrame", self.data):
            return _from_polars(name, self.data.to_series(position))
        if _is_arrow(self.data):
            return _from_arrow(name, self.data.column(position))
        if self._block is not None:
            cells, types = self._block
            if _is_plain_number(types[position]):
                return Column(name, "number", np.asarray(cells[:, position], np.float64), [])
            if isinstance(types[position], sys.modules["pandas"].StringDtype):
                return _from_objects(name, cells[:, position].tolist())
        return _from_pandas(name, self.data.iloc[:, position])

    @functools.cached_property
    def _block(self) -> tuple[NDArray[Any], list[Any]] | None:
        """A short pandas frame's cells in one array, and its columns' types."""
        if self.rows > _MOST_COPIED_ROWS:
            return None
        types = self.data.dtypes.tolist()
        if all(map(_is_plain_number, types)):
            return self.data.to_numpy(np.float64), types
        return (self.data.to_numpy(object), types) if self.rows <= _MOST_BOXED_ROWS else None

    def cells(self, position: int) -> NDArray[Any]:
        if isinstance(self.data, np.ndarray):
            return self.data[:, position]
        if _is_arrow(self.data):
            return np.asarray(self.data.column(position).to_pylist(), object)
        is_polars = is_from("polars", "DataFrame", self.data)
        return np.asarray(
            self.data.to_series(position) if is_polars else self.data.iloc[:, position]
        )


@dataclass
class Rows:
    """What the native library reads: `pick` or `all_columns`, and then `targets`."""

    frame: Frame
    targets: Sequence[Column] = ()
    skipped: Sequence[int] = ()  # Columns of the frame that are no inputs.
    extra: Column | None = None  # One that the frame lacks, which may be picked last.

    def input_names(self) -> list[str]:
        return [self.frame.names[position] for position in self._inputs()]

    def all_columns(self) -> list[Column]:
        return [self.frame.column(position) for position in self._inputs()]

    def pick(self, names: list[str]) -> list[Column]:
        if self.extra and names[-1] == self.extra.name:
            return [*self.pick(names[:-1]), self.extra]
        positions = _native.find_names(self.frame.names, names)
        for position in positions if len(set(self.frame.names)) < len(self.frame.names) else ():
            if self.frame.names.count(self.frame.names[position]) > 1:
                raise ValueError(
                    f"X has two columns named {self.frame.names[position]!r}. Rename one."
                )
        return [self.frame.column(position) for position in positions]

    def _inputs(self) -> list[int]:
        return [
            position for position in range(len(self.frame.names)) if position not in self.skipped
        ]
