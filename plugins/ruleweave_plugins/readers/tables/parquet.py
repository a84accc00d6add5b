"""Reading Parquet files."""

from collections.abc import Collection
from pathlib import Path

import attrs
import pyarrow as pa
import pyarrow.parquet as pq

from ruleweave.errors import InputError
from ruleweave.files import read_bytes
from ruleweave.readers import Columns
from ruleweave_toolkit.spelling import column_names

MAX_BYTES = 2_000_000_000
MAX_CELLS = 1_000_000_000
_PANDAS_INDEX = "__index_level_"


@attrs.frozen
class Parquet:
    """Reads a Parquet file. Its columns have the types that it declares."""

    def read(self, path: Path, wanted: Collection[str]) -> Columns:
        data = read_bytes(path, MAX_BYTES)
        try:
            file = pq.ParquetFile(pa.BufferReader(data))
            if file.metadata.num_rows * file.metadata.num_columns > MAX_CELLS:
                raise InputError(f"there are more cells than the limit of {MAX_CELLS:,}", path)
            table = file.read(use_threads=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            reason = str(error).partition("\n")[0][:100]
            raise InputError(f"this cannot be read as Parquet ({reason})", path) from None
        columns = zip(column_names(table.column_names, path), table.columns, strict=True)
        cells = {name: each for name, each in columns if not name.startswith(_PANDAS_INDEX)}
        return Columns(cells, typed=True)
