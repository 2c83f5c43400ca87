import pytest

from tests.support.reading import read


@pytest.fixture
def read_text(tmp_path):
    def from_text(kind, text, **options):
        path = tmp_path / "extract.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read(kind, path, **options)

    return from_text
