"""Every setting, read from the environment as LUNGSCREEN_<NAME>."""

import difflib
import os
import sys
from pathlib import Path
from typing import Literal

from pydantic import DirectoryPath, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from lungscreen.errors import SetupError
from lungscreen.guidelines.policy import Policy
from lungscreen.records import GuidelineName, Version

PREFIX = "LUNGSCREEN_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, use_attribute_docstrings=True)

    guideline: GuidelineName = "lung-rads"
    """The guideline that leads the report: `lung-rads`, `fleischner` or `bts`."""
    lung_rads: Version = "2022"
    """The Lung-RADS version: `2022` or `1.1`."""
    size_by: Literal["diameter", "volume"] = "diameter"
    """What the size rules compare: `diameter` or `volume`."""
    early_months: float | None = Field(None, ge=0, le=2)
    """How many months early a follow-up may come and still step a category down; unset, a sixth of the interval."""
    min_score: float = Field(0.5, ge=0.05, le=0.99)
    """The finder's threshold. Lower finds more nodules, and more that are false."""
    detector: str | None = None
    """A site's own detector, in place of the finder: an `.onnx` file, or the name of an entry point."""
    templates: DirectoryPath | None = None
    """A folder whose templates replace the built-in ones of the same name."""
    clinic_name: str | None = None
    """The name at the head of a patient's letter. Without it, the site's `institution`."""
    clinic_telephone: str | None = None
    """The number that a patient's letter gives for questions."""
    radiomics_parameters: FilePath | None = None
    """A pyradiomics parameter file, whose features are added as `site_radiomics`."""
    models: DirectoryPath | None = None
    """A model repository to use in place of the shipped one."""
    triton_url: str | None = None
    """Triton's gRPC address, as `host:port`. Without it the models run in process."""

    api_key: SecretStr | None = None
    """The service's API key. Without it, one is made at the first start and shown once."""
    url: str = "http://127.0.0.1:8000"
    """Where `lungscreen submit` finds the service."""
    host: str = "127.0.0.1"
    """The address that the gateway binds to. Put TLS in front of any other than loopback."""
    redis_url: SecretStr | None = None
    """Redis, for services that run alone. Without it, `serve` starts a private one."""
    site: FilePath | None = None
    """The TOML file that names the hospital's archives, folders and destinations."""
    database_url: SecretStr | None = None
    """PostgreSQL, as `postgresql://user:password@host/name`. Without it, SQLite in the data folder."""
    s3_url: str | None = Field(None, pattern=r"^https?://[^/@]+/[^/]+/?$")
    """An S3-compatible bucket, as `https://host/bucket`. Without it, files stay in the data folder."""
    s3_access_key: str | None = None
    """The bucket's access key."""
    s3_secret_key: SecretStr | None = None
    """The bucket's secret key."""
    s3_region: str = "us-east-1"
    """The bucket's region."""
    metrics_port: int | None = Field(None, ge=1, le=65535)
    """A private port on which metrics need no key."""
    metrics_host: str = "127.0.0.1"
    """The address that this port binds to."""
    oidc_issuer: str | None = Field(None, pattern=r"^(https://|http://(127\.0\.0\.1|localhost)[:/])")
    """The identity provider whose tokens are accepted."""
    oidc_audience: str = "lungscreen"
    """The audience that its tokens must name."""
    oidc_roles_claim: str = "roles"
    """The claim that lists `lungscreen-reader` and the other roles; dots lead into nested claims."""
    oidc_client_id: str | None = None
    """Our client at the identity provider. With it, the pages offer to log in there."""
    oidc_client_secret: SecretStr | None = None
    """That client's secret. A public client has none."""
    oidc_scopes: str = "openid profile"
    """The scopes that a log-in asks for, separated by spaces."""
    oidc_redirect_url: str | None = Field(None, pattern=r"^https?://.+/v1/session/provider/callback$")
    """Where the provider sends people back to, if a proxy hides the address that they use."""
    quiet_seconds: float = Field(60.0, ge=0)
    """How long after its last image a pushed study is analysed."""
    incomplete_seconds: float = Field(600.0, ge=0)
    """How long after its last image a pushed study with a gap or cut-off lungs waits for more."""
    prior_wait_seconds: float = Field(60.0, ge=0)
    """How long a study waits for each earlier exam that is being fetched or analysed, before it is drafted without."""
    max_queue: int = Field(10_000, gt=0)
    """How many stored studies may wait before new ones are turned away."""
    min_free_mb: int = Field(1024, ge=0)
    """The free disk space, in MiB, below which new studies are turned away."""
    requests_per_minute: int = Field(30_000, gt=0)
    """How many requests one key or user may send to one gateway."""
    max_upload_mb: int = Field(8192, gt=0)
    """The largest upload, in MiB."""
    lease_seconds: float = Field(20.0, ge=1)
    """How long after a worker's death its study is handed to another."""
    stage_timeout_seconds: float = Field(600.0, ge=1)
    """How long one stage may take before its worker counts as hung."""
    session_hours: float = Field(12.0, gt=0)
    """How long a log-in lasts."""

    def policy(self, version: Version | None = None, guideline: GuidelineName | None = None) -> Policy:
        return Policy(version or self.lung_rads, self.size_by, self.early_months, guideline or self.guideline)


def load_settings() -> Settings:
    known = [PREFIX + name.upper() for name in Settings.model_fields]
    for name in os.environ:
        if name.upper().startswith(PREFIX) and name.upper() not in known:
            hint = "".join(f"; did you mean {close}?" for close in difflib.get_close_matches(name, known, 1, 0.85))
            print(f"warning: {name} is not a setting, and is ignored{hint}", file=sys.stderr)
    try:
        settings = Settings()
    except ValidationError as error:
        problems = (f"{PREFIX}{str(problem['loc'][0]).upper()}: {problem['msg']}" for problem in error.errors())
        raise SetupError("; ".join(problems)) from None
    if settings.oidc_client_id and not settings.oidc_issuer:
        raise SetupError(f"{PREFIX}OIDC_CLIENT_ID needs {PREFIX}OIDC_ISSUER")
    return settings


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lungscreen"
