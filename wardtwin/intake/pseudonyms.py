"""Keyed pseudonyms, which stand for identifiers from the edge on."""

import hmac
from pathlib import Path
from typing import Literal

from pydantic_settings import BaseSettings, SettingsConfigDict

from bus_schemas.errors import BadInput
from wardtwin.home import Home

Scope = Literal["visit", "patient", "appointment", "listing"]
MIN_KEY_CHARACTERS = 32


class KeySettings(BaseSettings):
    """`WARDTWIN_KEY_FILE` keeps the key outside the data directory."""

    model_config = SettingsConfigDict(env_prefix="WARDTWIN_")

    key_file: Path | None = None


class Pseudonyms:
    """HMAC-SHA-256 under a site's key. Equal numbers in different scopes are unrelated."""

    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def of(self, scope: Scope, identifier: str) -> str:
        """Space around an identifier does not count; its letter case and leading zeros do."""
        text = f"{scope}:{identifier.strip()}".encode()
        return hmac.digest(self._key, text, "sha256")[:16].hex()

    @property
    def key_id(self) -> str:
        """Tells keys apart, and gives nothing away."""
        return hmac.digest(self._key, b"key", "sha256")[:8].hex()


def pseudonyms_of(home: Home) -> Pseudonyms:
    path = KeySettings().key_file
    if path is None:
        return Pseudonyms(home.secret("pseudonym.key"))
    try:
        key = path.read_text(encoding="latin-1").strip()
    except OSError as error:
        raise BadInput(f"WARDTWIN_KEY_FILE: cannot read {path}: {error.strerror}") from None
    if len(key) < MIN_KEY_CHARACTERS:
        raise BadInput(f"WARDTWIN_KEY_FILE: the key needs {MIN_KEY_CHARACTERS} characters or more")
    return Pseudonyms(key)
