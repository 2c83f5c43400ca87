"""The page's one write: staff's response to advice."""

import asyncio
import datetime as dt
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response

from bus_schemas.errors import BadInput
from bus_schemas.messages.responses import Responded, ResponseOutcome
from bus_schemas.site.base import Name
from wardtwin.api.arguments import as_moment
from wardtwin.api.responses import list_responses, record_response
from wardtwin.home import Busy, Home
from wardtwin.network.access import matches

RESPONSE_TOKEN = "responses.token"
MAX_BODY_BYTES = 4096
MAX_WAITING = 50  # responses that wait for their turn to be written


class ResponseForm(BaseModel, extra="forbid"):
    """A response to one action. Responding again corrects it, and `withdrawn` takes it back.

    `plan` is when the plan was made, by default the latest. `advised` is the number that was
    shown: if the plan has another, the response is refused. `done` goes with `partly`.
    """

    unit: Name
    lever: Name
    outcome: ResponseOutcome
    done: int | None = None
    reason: Name | None = None
    plan: Name | None = None
    advised: int | None = None


class ResponseList(BaseModel):
    """The responses that stand, and the reasons that staff may give."""

    responses: list[Responded]
    reasons: tuple[str, ...]


def response_routes(home: Home) -> APIRouter:
    """`/api/responses`, to read and to write."""
    token, turn = home.secret(RESPONSE_TOKEN), asyncio.Lock()
    places = asyncio.Semaphore(MAX_WAITING)

    class Guarded(APIRoute):
        """Checks a write before its body is read."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def checked(request: Request) -> Response:
                if request.method == "POST":
                    _require_right_to_write(request, token)
                return await handle(request)

            return checked

    routes = APIRouter(route_class=Guarded)

    @routes.get("/api/responses")
    def responses(since: dt.date | None = None) -> ResponseList:
        """What staff did about the plans from `since` on."""
        with home.log() as log:
            configured = log.configuration()
        reasons = configured.site.planning.response_reasons if configured else ()
        return ResponseList(responses=list_responses(home, since), reasons=reasons)

    @routes.post("/api/responses")
    async def respond(form: ResponseForm) -> Responded:
        """Record a response, and return it once it is in the log. Needs `X-Response-Token`."""
        if places.locked():
            raise HTTPException(429, "too many responses are waiting: try again")
        try:
            given: dict[str, Any] = dict(form) | {"plan": as_moment(form.plan, "plan")}
            async with places, turn:
                return await asyncio.to_thread(lambda: record_response(home, **given))
        except BadInput as refusal:
            raise HTTPException(503 if isinstance(refusal, Busy) else 422, str(refusal)) from None

    return routes


def _require_right_to_write(request: Request, token: str) -> None:
    """The token goes in a header, which no browser sends by itself or lets another site add."""
    headers = request.headers
    if _is_from_another_site(request):
        raise HTTPException(403, "another web site may not record a response")
    if not matches(headers.get("x-response-token"), token):
        raise HTTPException(
            403, f"recording a response needs the token in the file secrets/{RESPONSE_TOKEN}"
        )
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise HTTPException(413, f"send a Content-Length, of at most {MAX_BODY_BYTES:,} bytes")


def _is_from_another_site(request: Request) -> bool:
    """A browser says so itself over TLS and on loopback, whatever a proxy makes of `Host`."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = headers.get("origin")
    hosts = headers.get("host"), headers.get("x-forwarded-host")
    return origin is not None and origin.partition("://")[2] not in hosts
