"""Model files: plain arrays in safetensors, stored under their hash."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from bus_schemas.errors import BadInput, WardtwinError

FORMAT = 1
_ABOUT = "wardtwin.about"


@dataclass(frozen=True, eq=False)
class Model:
    """Arrays, and as JSON what they are and the settings that they were trained for.

    Models compare by identity, so a policy can cache what it derives from one.
    """

    arrays: Mapping[str, NDArray[Any]]
    about: Mapping[str, Any] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        about = json.dumps({**self.about, "format": FORMAT}, sort_keys=True).encode()
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return save({**arrays, _ABOUT: np.frombuffer(about, np.uint8)})

    @staticmethod
    def from_bytes(content: bytes, origin: str) -> "Model":
        try:
            arrays = load(content)
            about = json.loads(arrays.pop(_ABOUT).tobytes())
            version = about.pop("format")
        except (SafetensorError, KeyError, ValueError):
            raise BadInput(f"{origin} is damaged, or is not a wardtwin model") from None
        if version > FORMAT:
            raise BadInput(
                f"{origin} has model format {version}, and this wardtwin reads up to {FORMAT}: "
                "upgrade wardtwin"
            )
        return Model(arrays, about)

    @staticmethod
    def read(path: Path) -> "Model":
        try:
            return Model.from_bytes(path.read_bytes(), str(path))
        except OSError as error:
            raise BadInput(f"cannot read the model {path}: {error.strerror}") from None


class ModelStore:
    """A folder of models, each named by the SHA-256 of its file. None is ever replaced."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._latest: dict[str, Model] = {}

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest}.safetensors"

    def save(self, model: Model) -> str:
        """Store a model durably, so that the log can name it, and return its hash."""
        return self.add(model.to_bytes())

    def add(self, content: bytes) -> str:
        digest = sha256(content).hexdigest()
        if self.path(digest).exists():
            return digest
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self.folder) as scratch:
                draft = Path(scratch) / digest
                draft.touch(mode=0o600)
                with draft.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path(digest))
        except OSError as error:
            raise WardtwinError(
                f"cannot store a model in {self.folder}: {error.strerror}"
            ) from None
        return digest

    def offer(self, role: str, policy: str, digest: str) -> None:
        """Name the model that a policy starts from if the log gives it none."""
        (self.folder / f"{role}.{policy}.txt").write_text(digest)

    def offered(self, role: str, policy: str) -> str | None:
        path = self.folder / f"{role}.{policy}.txt"
        return path.read_text().strip() if path.exists() else None

    def content(self, digest: str) -> bytes:
        """A model's file, checked against its hash."""
        path = self.path(digest)
        if not path.exists():
            raise BadInput(
                f"the model {path} is missing: restore it from a backup, "
                "or from `log export --models`"
            )
        content = path.read_bytes()
        if sha256(content).hexdigest() != digest:
            raise BadInput(f"the model {path} is damaged: restore it from a backup")
        return content

    def load(self, digest: str) -> Model:
        """The same object for as long as it is among the latest few. Threads may share a store."""
        model = self._latest.get(digest)
        if model is None:
            model = Model.from_bytes(self.content(digest), str(self.path(digest)))
            self._latest = dict([*list(self._latest.items())[-7:], (digest, model)])
        return model
