"""memkeel's settings, from one TOML file. docs/settings.md describes each key."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from memkeel.errors import ConfigError
from memkeel.home import config_path

Share = Annotated[float, Field(gt=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Paths(_Section):
    guard: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    max_file_mb: float = Field(default=16, gt=0, allow_inf_nan=False)


class Thresholds(_Section):
    """None stands for the value that was calibrated with the shipped weights."""

    loosen: Share | None = None
    grant: Share | None = None
    lost_share: Share = 0.5
    drift_budget: float = Field(default=10, gt=0)
    limit_growth: float = Field(default=3, gt=1)


class Model(_Section):
    encoder: bool = True
    folder: Path | None = None
    referee: bool = True
    referee_folder: Path | None = None

    @property
    def has_referee(self) -> bool:
        """Whoever names a folder for the encoder wants no download."""
        return self.encoder and self.referee and not (self.folder and not self.referee_folder)


class Endpoint(_Section):
    model: str
    api: Literal["openai", "anthropic"] = "openai"
    base_url: str | None = None
    api_key_env: str | None = None


class Auditors(_Section):
    use: Literal["off", "unsure", "all"] = "off"
    prompt: Literal["memkeel", "base", "targeted"] = "memkeel"
    endpoints: tuple[Endpoint, ...] = ()
    timeout: float = Field(default=30, gt=0)
    retries: int = Field(default=2, ge=0, le=10)
    concurrency: int = Field(default=8, ge=1, le=64)

    @model_validator(mode="after")
    def _has_someone_to_ask(self) -> Self:
        if self.use != "off" and not self.endpoints:
            raise ValueError("add at least one [[auditors.endpoints]] with a model")
        return self


class Config(_Section):
    mode: Literal["enforce", "observe"] = "enforce"
    paths: Paths = Paths()
    weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = {}
    thresholds: Thresholds = Thresholds()
    model: Model = Model()
    auditors: Auditors = Auditors()


def load_config(path: Path | None = None) -> Config:
    """The named file, or else the user's own if there is one."""
    if path is None and not config_path().exists():
        return Config()
    path = path or config_path()
    try:
        data = path.read_bytes()
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return Config.model_validate(tomllib.loads(data.decode(encoding)))
    except OSError as error:
        raise ConfigError(f"cannot read the settings {path}: {error.strerror}") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise ConfigError(f"{path} is nested too deeply") from error
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise ConfigError(f"{path}: {'; '.join(problems)}") from error
