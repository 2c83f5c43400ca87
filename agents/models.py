"""Model files: plain arrays in safetensors, stored under their hash."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from bus_schemas.errors import BadInput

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
        content = model.to_bytes()
        digest = sha256(content).hexdigest()
        if not self.path(digest).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=self.folder, delete=False) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(self.path(digest))
        return digest

    def load(self, digest: str) -> Model:
        if digest not in self._latest:
            path = self.path(digest)
            if not path.exists():
                raise BadInput(f"the model {path} is missing: restore it from a backup")
            content = path.read_bytes()
            if sha256(content).hexdigest() != digest:
                raise BadInput(f"the model {path} is damaged: restore it from a backup")
            self._latest = dict(list(self._latest.items())[-7:])
            self._latest[digest] = Model.from_bytes(content, str(path))
        return self._latest[digest]
