"""The routes: the page's files, the JSON API and the tables as CSV."""

import asyncio
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import Depends, FastAPI, Header, HTTPException, Query
from fastapi.exceptions import RequestValidationError
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bus_schemas.errors import BadInput, WardtwinError
from wardtwin.dashboard import tables
from wardtwin.dashboard.beds import StayRow
from wardtwin.dashboard.following import NothingToShow
from wardtwin.dashboard.moment import Moment
from wardtwin.dashboard.responding import response_routes
from wardtwin.dashboard.scoring import ScorecardView
from wardtwin.dashboard.view import View
from wardtwin.dashboard.waits import ClassRow, JoiningEstimate, ListingRow, WaitlistView, on_joining
from wardtwin.network.access import matches
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    from wardtwin.dashboard.page import Dashboard

STATIC = Path(__file__).parent / "static"
NOT_A_TIME = "that is not a time: write it like `?at=2026-01-12T08:30`"
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
Time = Annotated[
    datetime | None,
    Query(description="A past moment, in the hospital's time unless it has an offset."),
]


def application(board: "Dashboard") -> ASGIApp:
    """The routes of a dashboard, with the headers that keep its page to itself."""
    app = FastAPI(
        title="wardtwin",
        summary="What the huddle's page shows, and staff's responses to its advice.",
        version=version("wardtwin"),
        docs_url=None,  # these two load scripts from outside
        redoc_url=None,
        exception_handlers={WardtwinError: _explain, RequestValidationError: _refuse},
        generate_unique_id_function=lambda route: route.name,
    )
    app.mount("/static", StaticFiles(directory=STATIC))
    app.include_router(response_routes(board.home))
    estimating = asyncio.Lock()

    def chosen_moment(at: Time = None) -> Moment:
        return board.moment(at)

    At = Annotated[Moment, Depends(chosen_moment)]

    async def patients_moment(
        moment: At, x_patient_token: Annotated[str | None, Header()] = None
    ) -> Moment:
        # Asked of the log itself: a view from a moment ago may be of another log.
        origin = (await asyncio.to_thread(board.premises)).origin
        if origin == "real" and not matches(x_patient_token, board.patient_token):
            raise HTTPException(403, "rows about single patients need the patient token")
        return moment

    PatientsAt = Annotated[Moment, Depends(patients_moment)]

    @app.get("/", include_in_schema=False)
    def page(at: str | None = None) -> Response:
        return FileResponse(STATIC / "index.html", background=BackgroundTask(board.prepare, at))

    @app.get("/api/view", response_model=View)
    async def view(moment: At) -> Response:
        """Beds, forecast, advice, clinic and health."""
        return Response((await moment.view.get()).json, media_type="application/json")

    @app.get("/api/stream", response_class=StreamingResponse)
    async def stream(brief: bool = False) -> Response:
        """Server-sent events: `/api/view` once a second, or a `problem` that says why not.

        With `brief`, while the log does not change, an `aged` event has only the fields that do.
        """
        unbuffered = {"X-Accel-Buffering": "no"}
        return StreamingResponse(board.stream(brief=brief), 200, unbuffered, "text/event-stream")

    @app.get("/api/waitlist")
    async def waitlist(moment: At) -> WaitlistView:
        """Each class of the waitlist, with its chances and expected dates."""
        return (await moment.waits.get()).totals

    @app.get("/api/estimate")
    async def estimate(
        moment: At,
        patient_class: Annotated[str, Query(max_length=200)],
        within_days: Annotated[float | None, Query(gt=0, le=3650)] = None,
    ) -> JoiningEstimate:
        """The chance and date of a bed for a patient who would join the waitlist now."""
        state = (await moment.waits.get()).state
        async with estimating:
            return await asyncio.to_thread(on_joining, state, patient_class, within_days)

    @app.get("/api/scorecard")
    async def scorecard() -> ScorecardView:
        """The agents against what happened."""
        return await board.scoring.card.get()

    @app.get("/api/patients/stays")
    def patient_stays(moment: PatientsAt) -> list[StayRow]:
        """Everyone in a bed. With real data this needs `X-Patient-Token`."""
        return moment.stays()

    @app.get("/api/patients/listings")
    async def patient_listings(moment: PatientsAt) -> list[ListingRow]:
        """Everyone on the waitlist. With real data this needs `X-Patient-Token`."""
        return (await moment.waits.get()).listings

    @app.get("/api/tables/{table}.csv", response_class=Response)
    async def table_csv(
        table: tables.Table | Literal["waitlist", "scorecard"], moment: At
    ) -> Response:
        """One of the page's tables of totals."""
        if table == "waitlist":
            return _csv(table, tables.of_models(ClassRow, (await waitlist(moment)).classes))
        if table == "scorecard":
            return _csv(table, tables.figures(await scorecard()))
        return _csv(table, tables.rows_of((await moment.view.get()).view, table))

    @app.get("/api/tables/patients/{table}.csv", response_class=Response)
    async def patients_csv(table: Literal["stays", "listings"], moment: PatientsAt) -> Response:
        """A table of single patients. With real data this needs `X-Patient-Token`."""
        if table == "stays":
            return _csv(table, tables.of_models(StayRow, await asyncio.to_thread(moment.stays)))
        return _csv(table, tables.of_models(ListingRow, await patient_listings(moment)))

    return _with_headers(app)


def _csv(name: str, rows: Rows) -> Response:
    attachment = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(rows.csv(), 200, attachment, "text/csv")


async def _explain(_: object, error: Exception) -> Response:
    status = 404 if isinstance(error, NothingToShow | BadInput) else 503
    return JSONResponse({"detail": str(error)}, status)


async def _refuse(_: object, error: RequestValidationError) -> Response:
    """Say in one line which parameter is wrong, without repeating what was sent."""
    first = error.errors()[0]
    name = first["loc"][-1]
    return JSONResponse({"detail": NOT_A_TIME if name == "at" else f"{name}: {first['msg']}"}, 422)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await app(scope, receive, send_with_headers)

    return guarded
