"""Settings, from `IMGSEARCH_*` variables over `imgsearch.toml` in the home. docs/settings.md describes each."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from imgsearch.core import languages
from imgsearch.core.errors import UserError
from imgsearch.core.site import Site
from imgsearch.core.text import read_typed_file

ENV_PREFIX = "IMGSEARCH_"
FILE_NAME = "imgsearch.toml"

Language = str | tuple[str, ...]


def _user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser() / "imgsearch"


def _dotted(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields Spark's names and values. TOML reads an unquoted `spark.a.b` as tables within tables."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, int | float) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, extra="forbid", str_strip_whitespace=True
    )

    home: Path = Field(default_factory=lambda: _user_folder("XDG_DATA_HOME", "~/.local/share"))
    cache_dir: Path = Field(default_factory=lambda: _user_folder("XDG_CACHE_HOME", "~/.cache"))
    store_url: str | None = None
    ledger_url: str | None = None

    java_home: Path | None = None
    solr_install: Path | None = None
    vmtouch: Path | None = None
    vmtouch_remote: str | None = None

    solr_url: str | None = None
    solr_alias: str = Field("images", pattern=r"^[A-Za-z][A-Za-z0-9_-]*$")
    solr_shards: int = Field(1, ge=1)
    solr_replicas: int = Field(1, ge=1)
    solr_memory: str = Field("1g", pattern=r"^\d+[mMgG]$")
    language: Language = "pt"

    spark_master: str = "local[*]"
    spark_memory: str = Field("2g", pattern=r"^\d+[mMgG]$")
    spark_conf: dict[str, str] = Field(default_factory=dict)

    read_attempts: int = Field(3, ge=1)
    read_backoff_seconds: float = Field(1.0, ge=0)
    failed_share: float = Field(0.2, ge=0, le=1)
    failed_minimum: int = Field(5, ge=1)
    keep_retired_hours: float = Field(24, ge=0)

    model_dir: Path | None = None
    hub_model: str = "google/siglip2-base-patch16-224"
    precision: Literal["fast", "exact"] = "fast"
    classify_tasks: int = Field(1, ge=1, le=1024)
    vectors: Literal["auto", "on", "off"] = "auto"
    vector_quantization: Literal["scalar", "binary"] = "scalar"  # changes nothing
    ocr: Literal["on", "off"] = "on"
    ocr_model_dir: Path | None = None
    pdfs: Literal["on", "off"] = "on"
    unsafe_threshold: float = Field(0.5, ge=0, le=1)

    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=1, le=65535)
    replay_url: str | None = None
    metrics_token: str | None = None
    ranking: str = "default"
    rankings: dict[str, dict[str, Any]] = Field(default_factory=dict)
    embargo_days: int = Field(0, ge=0, le=36500)
    site: Site = Site()

    curators: Annotated[tuple[str, ...], NoDecode] = ()
    airflow_port: int | None = Field(None, ge=1, le=65535)
    airflow_database_url: str | None = None
    airflow_broker_url: str | None = None
    notify_url: str | None = Field(None, pattern=r"^https?://")
    notify_email: str | None = Field(None, pattern="@")
    smtp_url: str = Field("smtp://localhost:25?disable_ssl=true&disable_tls=true", pattern="^smtp://")

    @field_validator("home", "cache_dir", "java_home", "solr_install", "vmtouch", "model_dir", "ocr_model_dir")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and Path(str(path).strip()).expanduser().absolute()

    @field_validator("language", mode="before")
    @classmethod
    def _codes(cls, typed: object) -> Language:
        return languages.parsed(typed)

    @field_validator("precision", "vectors", "vector_quantization", "ocr", "pdfs", mode="before")
    @classmethod
    def _any_case(cls, choice: object) -> object:
        if isinstance(choice, bool):
            return "on" if choice else "off"
        return choice.strip().lower() if isinstance(choice, str) else choice

    @field_validator("*", mode="before")
    @classmethod
    def _plain_number(cls, typed: object, info: ValidationInfo) -> object:
        """Refuses what Pydantic would read as 1: `true`, and `1.000`, which is a thousand in many countries."""
        kind = cls.model_fields[info.field_name or ""].annotation
        if kind in (int, int | None) and typed is not None and not re.fullmatch(r"\s*[+-]?\d+\s*", str(typed)):
            raise ValueError("give a whole number, in digits alone")
        if kind is float and isinstance(typed, bool):
            raise ValueError("give a number")
        return typed

    @field_validator("curators", mode="before")
    @classmethod
    def _names(cls, typed: object) -> object:
        return re.findall(r"[^\s,;]+", typed) if isinstance(typed, str) else typed

    @field_validator("spark_conf", mode="before")
    @classmethod
    def _spark_properties(cls, typed: object) -> object:
        if not isinstance(typed, dict):
            return typed
        properties = dict(_dotted(typed))
        if foreign := [name for name in properties if not name.startswith("spark.")]:
            raise ValueError(f"{foreign[0]} is no property of Spark, whose names start with spark.")
        return properties

    @classmethod
    def settings_customise_sources(cls, settings_cls: Any, *sources: Any, **named: Any) -> tuple[Any, ...]:
        return named["init_settings"], named["env_settings"]

    @property
    def store(self) -> str:
        """Where the tables and thumbnail packs are: a folder or a URL."""
        return (self.store_url or str(self.home / "store")).rstrip("/")

    @property
    def ledger(self) -> str:
        return self.ledger_url or f"sqlite:///{self.home / 'ledger.db'}"


def load_settings(home: Path | None = None) -> Settings:
    """Returns the settings of a home, by default the one that `IMGSEARCH_HOME` names."""
    named = home or os.environ.get(f"{ENV_PREFIX}HOME", "").strip()
    home = Path(named or _user_folder("XDG_DATA_HOME", "~/.local/share"))
    file = home.expanduser() / FILE_NAME
    typed = _read_file(file) if file.is_file() else {}
    try:
        return Settings(home=home, **_under_variables(typed))
    except (SettingsError, json.JSONDecodeError) as error:
        raise UserError(f"An {ENV_PREFIX}* variable that holds a table must be JSON: {error}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        inner = "".join(f".{name}" for name in problem["loc"][1:2])
        where = ENV_PREFIX + key.upper() if os.environ.get(ENV_PREFIX + key.upper()) else f"{key}{inner} in {file}"
        if problem["type"] == "extra_forbidden" and key == "site":
            raise UserError(f"Setting {where} is unknown. [site] takes {', '.join(Site.model_fields)}.") from error
        cause = problem["msg"].removeprefix("Value error, ")
        shown = "wrong" if isinstance(problem["input"], dict) else repr(problem["input"])  # a table may hold secrets
        raise UserError(f"Setting {where} is {shown}: {cause.removesuffix('.')}.") from error


def _under_variables(typed: dict[str, Any]) -> dict[str, Any]:
    """Returns what the variables leave of the file. One that holds a table replaces only the keys that it has."""
    kept = {}
    for key, value in typed.items():
        if not (variable := os.environ.get(ENV_PREFIX + key.upper())):
            kept[key] = value
        elif isinstance(value, dict) and isinstance(table := json.loads(variable), dict):
            kept[key] = value | table
    return kept


def _read_file(file: Path) -> dict[str, Any]:
    try:
        typed = tomllib.loads(read_typed_file(file))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{file} is not valid TOML: {error}. Write key = \"value\", and put paths with \\ in 'single quotes'."
        ) from error
    values: dict[str, Any] = {}
    for written, value in typed.items():
        key = _setting_name(written)
        if key == "home":
            raise UserError(f"{file} cannot move its own home: set {ENV_PREFIX}HOME instead.")
        if key not in Settings.model_fields:
            close = difflib.get_close_matches(key, Settings.model_fields, n=1)
            hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them."
            hint = "It belongs under [site]." if key in Site.model_fields else hint
            raise UserError(f"{file} has an unknown setting {written!r}. {hint}")
        if key in values:
            raise UserError(f"{file} sets {key} twice.")
        if isinstance(value, dict):
            _refuse_misplaced(file, key, value)
        values[key] = value
    return values


def _refuse_misplaced(file: Path, table_name: str, table: dict[str, Any]) -> None:
    """Refuses a setting that was added at the end of the file, where TOML makes it part of the last table."""
    for written, value in table.items():
        key = _setting_name(written)
        if table_name == "rankings" and isinstance(value, dict):
            _refuse_misplaced(file, f"rankings.{written}", value)
        elif key in Settings.model_fields and not (table_name == "site" and key in Site.model_fields):
            raise UserError(
                f"{file} has {written} below [{table_name}], which makes it part of that table. "
                "Move it above the first line in square brackets."
            )


def _setting_name(written: str) -> str:
    return written.lower().replace("-", "_").removeprefix(ENV_PREFIX.lower())
