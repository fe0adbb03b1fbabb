"""The form through which a browser gives the token, once."""

import html
import time
from pathlib import Path
from string import Template
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from monitor.web.guard import COOKIE, LOGIN_PATH, Access
from monitor.web.headers import BROWSER_HEADERS, redirect

SIGNED_IN_FOR_S = 14 * 86_400
_LARGEST_FORM = 16_384


def _form(back: str, problem: str = "") -> Response:
    """It has its style inside, because every other file needs the token."""
    template = Template(Path(__file__).with_name("login.html").read_text(encoding="utf-8"))
    text = template.substitute(back=html.escape(back), problem=problem)
    return HTMLResponse(text, 403 if problem else 200, BROWSER_HEADERS)


def login_router(access: Access) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get(LOGIN_PATH)
    async def show_form(back: str = "") -> Response:
        return _form(back)

    @router.post(LOGIN_PATH)
    async def sign_in(request: Request) -> Response:
        # Anyone may post here, so the length is checked before anything is read.
        if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _LARGEST_FORM:
            raise HTTPException(413, "That is too long for a token.")
        fields = parse_qs((await request.body()).decode(errors="replace"))
        token, back = (fields.get(name, [""])[0] for name in ("token", "back"))
        if not access.is_token(token):
            return _form(back, "That is not the token.")
        response = redirect(LOGIN_PATH, back)
        response.set_cookie(
            COOKIE,
            access.ticket(int(time.time()) + SIGNED_IN_FOR_S),
            SIGNED_IN_FOR_S,
            httponly=True,
            samesite="lax",  # so that a link in a chat message opens signed in
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    @router.post("/logout")
    async def sign_out() -> Response:
        response = redirect("/logout", LOGIN_PATH)
        response.delete_cookie(COOKIE)
        return response

    return router
