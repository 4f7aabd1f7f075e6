import subprocess
import sys

from imgsearch.core.settings import Settings
from imgsearch.services import airflow_setup


def test_the_installed_celery_suits_airflows_executor(tmp_path):
    """Celery 5.7 removed a name that the provider imports. Otherwise only the cluster suite would notice."""
    command = [sys.executable, "-c", "import airflow.providers.celery.executors.celery_executor"]
    done = subprocess.run(command, env=airflow_setup.environment(Settings(home=tmp_path)), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
