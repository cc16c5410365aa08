"""Working through a large matrix a few rows at a time."""


def row_blocks(n_rows: int, n_columns: int, entries: int = 2**22) -> list[slice]:
    """Runs of rows with about so many ``entries``; by default, few enough to copy freely."""
    step = max(1, entries // n_columns)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
