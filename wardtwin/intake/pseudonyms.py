"""Keyed pseudonyms, which stand for identifiers from the edge on."""

import hmac
import json
from pathlib import Path
from typing import Literal

from pydantic_settings import BaseSettings, SettingsConfigDict

from bus_schemas.errors import BadInput, Refusal
from replay.log.migration import intake_notes
from wardtwin.home import Home

Scope = Literal["visit", "patient", "appointment", "listing"]
KEY_SECRET = "pseudonym.key"
MIN_KEY_CHARACTERS = 32


class KeySettings(BaseSettings):
    """`WARDTWIN_KEY_FILE` keeps the key outside the data directory."""

    model_config = SettingsConfigDict(env_prefix="WARDTWIN_")

    key_file: Path | None = None


class Pseudonyms:
    """HMAC-SHA-256 under a site's key. Equal numbers in different scopes are unrelated."""

    def __init__(self, key: str) -> None:
        self._keyed = hmac.new(key.encode(), digestmod="sha256")  # copying it is the quickest way

    def of(self, scope: Scope, identifier: str) -> str:
        """Space around an identifier does not count; its letter case and leading zeros do."""
        try:
            text = f"{scope}:{identifier.strip()}".encode()
        except UnicodeEncodeError:
            raise Refusal("malformed", f"the {scope} number is not UTF-8 text") from None
        return self._digest(text)[:32]

    def of_message(self, control_id: str) -> str:
        """A digest that tells one visit's messages apart. A control id may hold any number."""
        return self._digest(f"message:{control_id}".encode(errors="replace"))[:8]

    @property
    def key_id(self) -> str:
        """Tells keys apart, and gives nothing away."""
        return self._digest(b"key")[:16]

    def _digest(self, text: bytes) -> str:
        mac = self._keyed.copy()
        mac.update(text)
        return mac.hexdigest()


def pseudonyms_of(home: Home, *, to_look_up: bool = False) -> Pseudonyms:
    """The pseudonyms of a data directory. A key is made only if its log has none yet.

    Raises `BadInput` if the key is missing, is not the log's, or is too short to hide anything.
    The log's own key is never too short `to_look_up` what is stored under it.
    """
    named, logged = KeySettings().key_file, _logged_key_id(home)
    path = named or home.path / "secrets" / KEY_SECRET
    if not (named or logged or path.exists()):
        home.secret(KEY_SECRET)
    try:
        key = path.read_text(encoding="latin-1" if named else "utf-8").strip()
    except UnicodeDecodeError:
        raise BadInput(f"the pseudonym key {path} is not text") from None
    except OSError as error:
        if named:
            raise BadInput(f"WARDTWIN_KEY_FILE: cannot read {path}: {error.strerror}") from None
        raise BadInput(
            f"cannot read the pseudonym key {path} ({error.strerror}): put back the key that "
            "this log's pseudonyms were made with, or name it in WARDTWIN_KEY_FILE"
        ) from None
    pseudonyms = Pseudonyms(key)
    is_logged = pseudonyms.key_id == logged
    if not key and not (is_logged and to_look_up):
        cure = "import into a new --data" if is_logged else "put the key back"
        raise BadInput(f"the pseudonym key {path} is empty, which hides nothing: {cure}")
    if logged and not is_logged:
        raise BadInput(
            f"this log's pseudonyms were made with another key than {path}: put that key back, "
            "or name it in WARDTWIN_KEY_FILE"
        )
    if not is_logged and len(key) < MIN_KEY_CHARACTERS:
        raise BadInput(f"the pseudonym key {path} needs {MIN_KEY_CHARACTERS} characters or more")
    return pseudonyms


def _logged_key_id(home: Home) -> str:
    """The `key_id` of the key that the log's pseudonyms were made with, if it has any."""
    if not home.log_path.exists():
        return ""
    with home.log() as log, log.db.transaction():
        if not log.db.has_table("intake_notes"):
            return ""
        sources = intake_notes(log.db, log.db.format).get("sources", "{}")
    return str(json.loads(sources).get("key_id", ""))
