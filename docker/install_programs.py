"""Installs Java and vmtouch into the image, and links them and Spark under fixed names in the given folder."""

import shutil
import sys
from pathlib import Path

from imgsearch.core.settings import Settings
from imgsearch.services import programs
from imgsearch.spark.session import spark_environment

folder = Path(sys.argv[1])
settings = Settings(cache_dir=folder)
java = programs.java_home(settings)
(folder / "java").symlink_to(java)
(folder / "vmtouch").symlink_to(programs.vmtouch(settings))
(folder / "spark").symlink_to(spark_environment(java)["SPARK_HOME"])
shutil.rmtree(folder / "conda")
