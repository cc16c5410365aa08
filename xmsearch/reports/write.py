"""Writing a report's files."""

from pathlib import Path

from xmsearch.reports.results import Results


def write(results: Results, folder: Path) -> list[Path]:
    """Write the CSV files into ``folder``."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.csv" for name in ("results", "summary", "trials", "stability")]
    for path in paths:
        getattr(results, path.stem).to_csv(path, index=False)
    return paths
