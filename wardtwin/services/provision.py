"""Handing each service of a deployment the secrets that it needs, and no others."""

import secrets
from base64 import b64encode
from hashlib import pbkdf2_hmac
from pathlib import Path

from bus_schemas.site.agents import ROLES
from wardtwin.bus.address import ACCOUNTS, password_of
from wardtwin.home import Home
from wardtwin.network.access import WEB_TOKEN

_ITERATIONS = 101  # Mosquitto's own; the passwords are 256 random bits, so more would add nothing


def provision(home: Home, out: Path) -> list[Path]:
    """Write a folder for each service under `out`, and return the files.

    The secrets themselves are those of `home`, so a second call changes no password.
    """
    token = home.secret(WEB_TOKEN)
    contents = {
        "mosquitto/passwords": "".join(
            f"{account}:{_mosquitto_hash(password_of(home, account))}\n" for account in ACCOUNTS
        ),
        "prometheus/token": token,
        "grafana/password": home.secret("grafana.password"),
    }
    for role in ROLES:
        contents[f"{role}/secrets/{role}.password"] = password_of(home, role)
        contents[f"{role}/secrets/{WEB_TOKEN}"] = token
    for name, content in contents.items():
        path = out / name
        Home(path.parent).folder()
        path.touch(mode=0o600)
        path.write_text(content)
    return [out / name for name in contents]


def _mosquitto_hash(password: str) -> str:
    salt = secrets.token_bytes(12)
    digest = pbkdf2_hmac("sha512", password.encode(), salt, _ITERATIONS)
    return f"$7${_ITERATIONS}${b64encode(salt).decode()}${b64encode(digest).decode()}"
