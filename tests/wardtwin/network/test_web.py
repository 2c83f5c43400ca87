"""Who gets an answer from a service's port."""

import pytest

from bus_schemas.errors import WardtwinError
from tests.support.pages import served
from wardtwin.home import Home
from wardtwin.network.web import require_ready

PATHS = (
    *("/", "/static/main.js", "/openapi.json", "/api/view", "/api/stream", "/api/patients/stays"),
    *("/api/tables/units.csv", "/metrics", "/healthz", "/readyz", "/nothing"),
)


def test_off_loopback_nothing_is_served_without_the_token(tmp_path):
    home = Home(tmp_path)
    with served(home, "0.0.0.0") as client:
        token, other = home.secret("web.token"), home.secret("patients.token")
        for offered in (None, "Bearer", f"Bearer {token[:-1]}", f"Bearer {other}", "Bearer é"):
            headers = {"Authorization": offered.encode()} if offered else {}
            answers = [client.get(path, headers=headers) for path in PATHS]
            assert {answer.status_code for answer in answers} == {401}
            assert len({answer.text for answer in answers}) == 1
        assert client.get("/?token=").status_code == 401

        headers = {"Authorization": f"Bearer {token}", "Host": "wards.example"}
        assert client.get("/metrics", headers=headers).is_success

        opened = client.get(f"/?token={token}", follow_redirects=True)
        assert opened.is_success and token not in str(opened.url)
        assert "HttpOnly" in opened.history[0].headers["set-cookie"]
        assert client.get("/static/main.js").is_success


def test_on_loopback_nothing_is_served_to_a_foreign_host(tmp_path):
    with served(Home(tmp_path), "127.0.0.1") as client:
        for host in ("wards.example", "localhost.example:80", "127.0.0.1.example", "[", ""):
            assert {client.get(path, headers={"Host": host}).status_code for path in PATHS} == {400}
        for host in ("localhost", "LocalHost:8000", "127.0.0.1:1", "[::1]:8000"):
            assert client.get("/", headers={"Host": host}).is_success


def test_a_service_can_be_alive_and_not_ready(tmp_path):
    home, ready = Home(tmp_path), []
    with served(home, "0.0.0.0", lambda: bool(ready)) as client:
        port, headers = (
            client.base_url.port,
            {"Authorization": f"Bearer {home.secret('web.token')}"},
        )
        assert client.get("/healthz", headers=headers).is_success
        with pytest.raises(WardtwinError, match="not ready"):
            require_ready(home, port)
        ready.append(True)
        require_ready(home, port)
