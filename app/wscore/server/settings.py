"""Settings, read from `WSCORE_*` environment variables."""

import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import psutil
from pydantic import Field, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL

from wscore.limits import MIB


def _memory_mib() -> int:
    total: int = psutil.virtual_memory().total
    # A container's own limit; the file holds "max" where there is none.
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total // MIB


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WSCORE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("wscore-data")
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode] = Field(default_factory=list)
    max_json_mib: PositiveInt = 128
    max_upload_mib: PositiveInt = 8192
    rate_limit: PositiveInt = 50_000
    client_timeout_seconds: PositiveInt = 30
    job_slots: Annotated[int, Field(ge=0)] = 2
    task_slots: PositiveInt = 4
    job_memory_mib: PositiveInt = Field(default_factory=lambda: _memory_mib() // 2)
    work_memory_mib: PositiveInt = Field(default_factory=lambda: _memory_mib() * 3 // 4)
    retention_days: Annotated[float, Field(gt=0, le=100_000)] | None = None
    dask_scheduler: str | None = None
    log_level: Literal["info", "warning"] = "info"

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, url: SecretStr | None) -> SecretStr | None:
        # Anything else is for libpq to judge, once the database is opened.
        text = url.get_secret_value() if url else ""
        if text.startswith("sqlite:") and not re.match(r"sqlite:///(?!:memory:|\?|$)", text):
            raise ValueError("it must name a file, which several processes share")
        return url

    @field_validator("admin_key")
    @classmethod
    def _check_key(cls, key: SecretStr | None) -> SecretStr | None:
        # A secret read from a file often ends in a newline.
        text = key and key.get_secret_value().strip()
        if key and not re.fullmatch("[!-~]{16,}", text or ""):
            raise ValueError("it must be at least 16 ASCII characters, with no spaces")
        return SecretStr(text) if text else None

    @field_validator("dask_scheduler")
    @classmethod
    def _check_dask(cls, address: str | None) -> str | None:
        if address and not find_spec("distributed"):
            raise ValueError("Dask is not installed; install wscore with its `dask` extra")
        return address

    @property
    def database(self) -> str | URL:
        if self.database_url:
            return self.database_url.get_secret_value()
        return URL.create("sqlite", database=str(self.data_dir.absolute() / "wscore.db"))

    @property
    def scratch_dir(self) -> Path:
        return self.data_dir.absolute() / "scratch"
