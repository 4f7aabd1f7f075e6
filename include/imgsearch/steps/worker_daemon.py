"""Starts Spark's Python workers without the archives that Spark puts first on their path.

From pyspark.zip every worker compiles PySpark anew, and every task reads the index of each archive again.
"""

import os
import sys

if __name__ == "__main__":
    archives = [entry for entry in sys.path if entry.endswith((".jar", "pyspark.zip", "-src.zip"))]
    sys.path[:] = [entry for entry in sys.path if entry not in archives]
    for entry in [entry for entry in sys.path_importer_cache if entry.startswith(tuple(archives))]:
        del sys.path_importer_cache[entry]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a task has one core

    from pyspark import daemon

    daemon.manager()
