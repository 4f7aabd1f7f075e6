"""A process that does some work and gets SIGKILL in the middle of it. It borrows the JVM of the tests' own Spark."""

import os
import pkgutil
import signal
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from imgsearch.core.settings import load_settings
from imgsearch.operations.maintenance import rebuild, withdraw
from imgsearch.operations.runs.context import open_run
from imgsearch.steps import flow
from imgsearch.store.key_index import key_lookup


def kill_during(home, spark, work, after, collection=""):
    """`work` is a step, which runs after those before it, or an operation. It dies as the function `after` ends."""
    gateway = spark.sparkContext._gateway.gateway_parameters
    env = home.env | {"PYSPARK_GATEWAY_PORT": str(gateway.port), "PYSPARK_GATEWAY_SECRET": gateway.auth_token}
    command = [sys.executable, "-m", __name__, work, after, collection]
    ended = subprocess.run(command, env=env, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=600)
    assert ended.returncode == -signal.SIGKILL, f"{work} did not reach {after}: {ended.stderr[-3000:]}"


@cache
def _borrowed_spark():
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    gateway = launch_gateway()
    context = gateway.jvm.JavaSparkContext(gateway.jvm.org.apache.spark.SparkContext.getOrCreate())
    return SparkSession(SparkContext(gateway=gateway, jsc=context, conf=SparkConf(_jconf=context.getConf())))


def _die_after(name):
    owner, _, attribute = f"imgsearch.{name}".rpartition(".")
    owner = pkgutil.resolve_name(owner)
    function = getattr(owner, attribute)

    def fatal(*arguments, **options):
        function(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, attribute, fatal)


def _main(work, after, collection):
    with open_run(load_settings(), collection) as run:
        run = replace(run, spark=_borrowed_spark)
        if work == "keys":
            key_lookup._LEAST_ROWS = 1
        if work in flow.STEPS:
            for step in flow.STEPS[: flow.STEPS.index(work)]:
                flow.run_together(run, [step])
        _die_after(after)
        if work == "withdraw":
            withdraw.withdraw(run, collection)
        elif work == "rebuild":
            rebuild.rebuild(run)
        else:
            flow.run_together(run, [work])


if __name__ == "__main__":
    _main(*sys.argv[1:])
