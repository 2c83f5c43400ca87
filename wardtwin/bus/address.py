"""Where the broker is, and which account to use there."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from bus_schemas.errors import BadInput
from bus_schemas.site.agents import CHALLENGER, ROLES
from wardtwin.home import Home

ACCOUNTS = ("twin", *ROLES, CHALLENGER, "feed", "dashboard")
EMBEDDED_URL_FILE = "broker.url"


class BrokerSettings(BaseSettings):
    """Settings from the environment, which keeps a password off the command line."""

    model_config = SettingsConfigDict(env_prefix="WARDTWIN_BROKER_")

    username: str | None = None
    password: SecretStr | None = None
    ca_file: Path | None = None


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    tls: bool
    ca_file: Path | None
    username: str
    password: str = field(repr=False)

    @property
    def place(self) -> str:
        return f"{self.host}:{self.port}"


def password_of(home: Home, account: str) -> str:
    return home.secret(f"{account}.password")


def login(url: str | None, home: Home, account: str) -> Login:
    """How `account` reaches the broker at `url`, by default this directory's embedded one.

    A name and password in the URL come first, then the environment's, then the generated ones.
    """
    if url is None:
        try:
            url = (home.path / EMBEDDED_URL_FILE).read_text()
        except OSError:
            raise BadInput(
                f"no broker runs on {home.path}: give --broker URL, "
                "or start `wardtwin serve broker`"
            ) from None
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        if parts.scheme not in ("mqtt", "mqtts") or not parts.hostname:
            raise ValueError
        port = parts.port or (8883 if parts.scheme == "mqtts" else 1883)
    except ValueError:
        raise BadInput("--broker takes mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS") from None
    settings = BrokerSettings()
    password = settings.password.get_secret_value() if settings.password else None
    return Login(
        host=parts.hostname,
        port=port,
        tls=parts.scheme == "mqtts",
        ca_file=settings.ca_file,
        username=unquote(parts.username or "") or settings.username or account,
        password=unquote(parts.password or "") or password or password_of(home, account),
    )


def own_login(url: str | None, home: Home, account: str) -> Login:
    """As `login`, but always under the account's own name and generated password."""
    return replace(login(url, home, account), username=account, password=password_of(home, account))
