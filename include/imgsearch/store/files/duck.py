"""DuckDB, for the sightings of a few images in one process."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb


def connect(scratch: str) -> "duckdb.DuckDBPyConnection":
    """Beyond its memory, as for a logo on millions of pages, it works in the folder `scratch`."""
    import duckdb

    limits = {"threads": "1", "memory_limit": "400MB", "temp_directory": scratch}
    return duckdb.connect(config={**limits, "autoload_known_extensions": "false"}).execute(
        "SET enable_progress_bar = false"
    )
