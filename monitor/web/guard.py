"""Who may ask: the token, and the checks that keep other web sites from using a browser to reach the server."""

import hmac
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.settings.service import ServiceSettings
from state.records import ForeshockError

# Probes carry no token and name the server by whatever address it has. These answers reveal nothing.
OPEN_PATHS = ("/healthz", "/readyz")
MIN_TOKEN_LENGTH = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host_name(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


@dataclass(frozen=True, slots=True)
class Access:
    token: str | None = field(default=None, repr=False)
    allowed_hosts: Sequence[str] = ()

    @classmethod
    def from_settings(cls, settings: ServiceSettings) -> Self:
        token = settings.token.get_secret_value() if settings.token else None
        if settings.token_file:
            if token:
                raise ForeshockError("Both `token` and `token_file` are set. Keep one.")
            try:
                token = settings.token_file.read_text(encoding="utf-8-sig").strip()
            except (OSError, ValueError) as error:
                raise ForeshockError(f"The token file cannot be read: {error}") from error
        advice = "Make one with `openssl rand -hex 32`, and set FORESHOCK_TOKEN or FORESHOCK_TOKEN_FILE."
        if token is None and not is_loopback(settings.host):
            raise ForeshockError(f"Other machines can reach {settings.host}, so it needs a token. {advice}")
        if token is not None and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
            raise ForeshockError(f"The token must be {MIN_TOKEN_LENGTH} or more ASCII characters. {advice}")
        return cls(token, [_host_name(host.split("//")[-1]) for host in settings.allowed_hosts])

    def refusal(self, headers: Headers) -> JSONResponse | None:
        authority = headers.get("host", "").lower()
        name = _host_name(authority)
        # A site that points its own name at this machine (DNS rebinding) sends that name, and has no token.
        if not (self.token or is_loopback(name) or name in self.allowed_hosts):
            return _refuse(403, "This host name is not served. Add it to the setting `allowed_hosts`.")
        origin = headers.get("origin", authority).lower().split("//", 1)[-1]
        if origin != authority and _host_name(origin) not in self.allowed_hosts:
            return _refuse(403, "Requests from other web sites are refused.")
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self.token.encode())
        ):
            return _refuse(401, "Send the token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
        return None


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


class Guard:
    """Stands before the router, so that a route added later is guarded without asking."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"] not in OPEN_PATHS
        refusal = self._access.refusal(Headers(scope=scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send)
