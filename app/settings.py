"""Settings, read from `WSCORE_*` environment variables."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import psutil
from pydantic import Field, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MIB = 1 << 20


def _half_the_memory_mib() -> int:
    total: int = psutil.virtual_memory().total
    # A container's own limit; the file holds "max" where there is none.
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total // MIB // 2


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WSCORE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("wscore-data")
    database_url: SecretStr | None = None
    admin_key: Annotated[SecretStr, Field(min_length=16)] | None = None
    cors_origins: Annotated[list[str], NoDecode] = Field(default_factory=list)
    max_json_mib: PositiveInt = 128
    max_upload_mib: PositiveInt = 8192
    rate_limit: PositiveInt = 50_000
    job_slots: Annotated[int, Field(ge=0)] = 2
    task_slots: PositiveInt = 4
    job_memory_mib: PositiveInt = Field(default_factory=_half_the_memory_mib)
    dask_scheduler: str | None = None
    log_level: Literal["info", "warning", "error"] = "info"

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, url: SecretStr | None) -> SecretStr | None:
        schemes = ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError("it must start with postgresql:// or sqlite:///")
        return url

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{self.data_dir.absolute() / 'wscore.db'}"

    @property
    def scratch_dir(self) -> Path:
        return self.data_dir.absolute() / "scratch"
