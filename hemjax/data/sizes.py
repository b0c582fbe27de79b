"""The largest model that hemjax takes."""

from hemjax.data.errors import require

MAX_NONZEROS = 50_000_000
MAX_ROWS_AND_COLUMNS = 20_000_000


def require_size(rows: int, columns: int, nonzeros: int) -> None:
    require(nonzeros <= MAX_NONZEROS, f"the model has {nonzeros:,} non-zeros; the limit is {MAX_NONZEROS:,}")
    require(
        rows + columns <= MAX_ROWS_AND_COLUMNS,
        f"the model has {rows + columns:,} rows and columns; the limit is {MAX_ROWS_AND_COLUMNS:,}",
    )
