import socket
import stat

import pytest

from imgsearch.core.errors import UserError
from imgsearch.core.settings import Settings, load_settings
from imgsearch.services import airflow_api, airflow_setup, stack

SECRETS = ("AIRFLOW__API_AUTH__JWT_SECRET", "AIRFLOW__CORE__FERNET_KEY", "AIRFLOW__API__SECRET_KEY")


def test_each_home_has_its_own_secrets_and_keeps_them_to_itself(tmp_path):
    one, other = (Settings(home=tmp_path / name) for name in ("one", "other"))
    first, again, others = map(airflow_setup.environment, (one, one, other))
    assert all(first[name] == again[name] != others[name] for name in SECRETS)
    assert airflow_setup.password(one) == airflow_setup.password(one) != airflow_setup.password(other)
    for name in ("keys.json", "passwords.json"):
        assert stat.S_IMODE((one.home / "airflow" / name).stat().st_mode) == 0o600


def test_variables_may_tune_airflow_but_not_lead_it_to_another_ones_data(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__PARALLELISM", "9")
    monkeypatch.setenv("AIRFLOW_HOME", "/elsewhere")
    monkeypatch.setenv("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "sqlite:////elsewhere/airflow.db")
    environment = airflow_setup.environment(Settings(home=tmp_path))
    assert environment["AIRFLOW__CORE__PARALLELISM"] == "9"
    assert environment["AIRFLOW_HOME"] == str(tmp_path / "airflow")
    assert str(tmp_path) in environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"]


def test_relative_paths_mean_the_same_to_tasks_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IMGSEARCH_HOME", "my home")
    monkeypatch.setenv("IMGSEARCH_MODEL_DIR", "model")
    environment = airflow_setup.environment(load_settings())
    assert environment["IMGSEARCH_HOME"] == str(tmp_path / "my home")
    assert environment["IMGSEARCH_MODEL_DIR"] == str(tmp_path / "model")


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_a_broker_and_postgres_choose_celery(tmp_path, scheme):
    settings = Settings(
        home=tmp_path, airflow_broker_url="redis://queue", airflow_database_url=f"{scheme}://db/airflow"
    )
    environment = airflow_setup.environment(settings)
    assert environment["AIRFLOW__CORE__EXECUTOR"] == "CeleryExecutor"
    assert environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] == "postgresql+psycopg2://db/airflow"


def test_a_broker_without_a_shared_database_is_refused(tmp_path):
    with pytest.raises(UserError, match="set airflow_database_url"):
        airflow_setup.environment(Settings(home=tmp_path, airflow_broker_url="redis://queue"))


def test_no_command_gets_a_log_server():
    for words in (["scheduler"], ["triggerer"], ["celery", "worker", "-q", "gpu"]):
        assert airflow_setup.command(words)[-1] == "--skip-serve-logs"
    assert airflow_setup.command(["celery", "stop"])[-1] == "stop"
    with pytest.raises(UserError, match="imgsearch up"):
        airflow_setup.command(["standalone"])


def test_a_damaged_password_file_is_named(tmp_path):
    settings = Settings(home=tmp_path)
    airflow_setup.passwords(settings).write_text("admin: secret")
    with pytest.raises(UserError, match=r"passwords\.json is not a JSON object"):
        airflow_setup.environment(settings)


@pytest.mark.parametrize("setting", ["port", "airflow_port"])
def test_up_starts_nothing_if_a_chosen_port_is_taken(tmp_path, setting):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match=f"the setting {setting}"):
        stack.up(Settings(home=tmp_path, solr_url=None, **{setting: taken.getsockname()[1]}))
    assert stack.down(tmp_path) == []


def test_a_home_that_was_never_up_has_nothing_to_stop_or_to_call(tmp_path):
    assert stack.down(tmp_path / "new") == []
    assert airflow_api.connect(Settings(home=tmp_path)) is None
