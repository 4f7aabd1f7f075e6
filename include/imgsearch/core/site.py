"""The table `[site]` of the settings: the archive's own name, colours and addresses."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator, model_validator


class Site(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    name: str | None = None
    logo: Path | None = None  # a relative path is in the home
    accent: str | None = None
    terms: str | None = None
    contact: str | None = None
    report: str | None = None
    language: str | None = None
    public_url: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, typed: Any) -> Any:
        def key(written: str) -> str:
            return re.sub(r"(?<!public)_url$|_colou?r$|^default_", "", written.lower().replace("-", "_"))

        return {key(name): value for name, value in typed.items() if value != ""} if isinstance(typed, dict) else typed

    @field_validator("accent")
    @classmethod
    def _colour(cls, typed: str | None) -> str | None:
        from PIL import ImageColor

        if typed is None:
            return None
        red, green, blue, *_ = ImageColor.getrgb(f"#{typed}" if re.fullmatch("[0-9a-fA-F]{6}", typed) else typed)
        return f"#{red:02x}{green:02x}{blue:02x}"

    @field_validator("terms", "contact", "report")
    @classmethod
    def _link(cls, typed: str | None) -> str | None:
        if typed and re.fullmatch(r"[^\s:/]+@[^\s:/]+", typed):
            return f"mailto:{typed}"
        if typed and not re.fullmatch(r"(https?://|mailto:|/)\S+", typed, re.I):
            raise ValueError("give an address that starts with https://, or a mail address")
        return typed

    @field_validator("public_url")
    @classmethod
    def _base(cls, typed: str | None) -> str | None:
        if typed and not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", typed, re.I):
            raise ValueError("give the address of the search page, such as https://archive.example/images/")
        return typed and typed.rstrip("/")

    @field_validator("language")
    @classmethod
    def _code(cls, typed: str | None) -> str | None:
        return typed and re.split("[-_]", typed.lower())[0]
