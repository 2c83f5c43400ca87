import pytest

from wardtwin.home import Home


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "data")
