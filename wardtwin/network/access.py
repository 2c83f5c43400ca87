"""Who may use a service's HTTP port."""

from dataclasses import dataclass, field
from hashlib import sha256
from hmac import compare_digest
from html import escape
from ipaddress import ip_address
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from wardtwin.home import Home
from wardtwin.network.ports import LOOPBACK

WEB_TOKEN = "web.token"
_COOKIE_SECONDS = 365 * 86_400  # a screen on the wall has no keyboard
_FORM = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sign in to wardtwin</title>
<form style="font: 1rem/1.5 sans-serif; max-width: 24rem; margin: 20vh auto; padding: 1rem">
<h1>wardtwin</h1>
<p>{refusal}Whoever runs wardtwin has the token, in the file
<code>secrets/{file}</code> of its data folder.</p>
<label>Token <input type="password" name="token" required autofocus></label>{moment}
<button>Sign in</button>
</form>
"""
_FORM_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    """The address to listen on, and the token that every request needs, if any."""

    host: str = LOOPBACK
    token: str | None = field(default=None, repr=False)

    @staticmethod
    def on(host: str, home: Home) -> "Access":
        """Off loopback there is always a token."""
        return Access(host, None if _is_loopback(host) else home.secret(WEB_TOKEN))

    def page_address(self, url: str, home: Home) -> str:
        """How to open the page. It names the token's file, since output ends up in logs."""
        if self.token is None:
            return f"{url}/"
        return f"{url}/?token=TOKEN, with the token in {home.folder('secrets') / WEB_TOKEN}"


def matches(offered: str | None, token: str) -> bool:
    return bool(offered) and compare_digest(str(offered).encode(), token.encode())


class Gate:
    """Middleware that turns a request away before any route sees it.

    With a token, the address of the caller counts for nothing: behind a proxy it is loopback.
    Without one the `Host` must be loopback, or any web site could read the page by pointing its
    own name at 127.0.0.1.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        answer = (
            _check_token(request, self._token) if self._token is not None else _check_host(request)
        )
        await (answer or self._app)(scope, receive, send)


def _check_host(request: Request) -> Response | None:
    host = request.headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if _is_loopback(name):
        return None
    return PlainTextResponse("This port answers to localhost alone. See --host.\n", 400)


def _check_token(request: Request, token: str) -> Response | None:
    # Browsers share cookies between the ports of a host, so each token has a name of its own.
    cookie = f"wardtwin-{sha256(token.encode()).hexdigest()[:8]}"
    if request.scope["path"] == "/" and matches(request.query_params.get("token"), token):
        # It takes the token out of the address bar, and keeps the rest.
        rest = urlencode(
            [each for each in request.query_params.items() if each[0] != "token"], safe=":"
        )
        response = RedirectResponse(f"./?{rest}" if rest else ".", 303)
        https = request.headers.get("x-forwarded-proto") == "https"
        response.set_cookie(cookie, token, _COOKIE_SECONDS, httponly=True, secure=https)
        return response
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    offered = bearer if scheme.lower() == "bearer" else request.cookies.get(cookie)
    if matches(offered, token):
        return None
    challenge = {"WWW-Authenticate": "Bearer"}
    if request.scope["path"] == "/" and "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(_sign_in_form(request), 401, challenge | _FORM_HEADERS)
    return PlainTextResponse(
        "A token is needed: open /?token=TOKEN, or send 'Authorization: Bearer TOKEN'.\n",
        401,
        challenge,
    )


def _sign_in_form(request: Request) -> str:
    """It carries the moment of a link that was sent to someone who has yet to sign in."""
    at = request.query_params.get("at")
    return _FORM.format(
        refusal="That is not the token. " * ("token" in request.query_params),
        file=WEB_TOKEN,
        moment=f'<input type="hidden" name="at" value="{escape(at)}">' if at else "",
    )


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"
