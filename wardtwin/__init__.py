"""wardtwin: a live digital twin of a hospital's clinic and wards. Start with `Hospital`."""

from typing import TYPE_CHECKING

from bus_schemas.errors import BadInput, WardtwinError

if TYPE_CHECKING:
    from wardtwin.api.hospital import Hospital

__all__ = ["BadInput", "Hospital", "WardtwinError"]


def __getattr__(name: str) -> "type[Hospital]":
    # Every command imports this package, and `--help` should not wait for NumPy and pandas.
    if name != "Hospital":
        raise AttributeError(f"module 'wardtwin' has no attribute '{name}'")
    from wardtwin.api.hospital import Hospital

    return Hospital


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
