import pytest

from tests.support.hospitals import imported_hospital, simulated_hospital


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    """Shared, so no test may write its log."""
    return imported_hospital(tmp_path_factory.mktemp("imported"))


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    return simulated_hospital(tmp_path_factory.mktemp("simulated"))
