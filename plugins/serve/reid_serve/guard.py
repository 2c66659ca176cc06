"""Who gets in. Every request passes here before its body is read."""

import hmac
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reid_serve import problems, uploads

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_READS = ("GET", "HEAD")


class Guard:
    """A program brings the token in a header. A browser brings it once, and gets a cookie."""

    def __init__(self, app: ASGIApp, token: str, names: Iterable[str]) -> None:
        self._app = app
        self._token = token
        self._names = {"localhost", *filter(None, map(_name_in, names))}
        # Browsers send a cookie to every port of its host, so it is not the token itself. Its name
        # differs between tokens, so that two services can be open at once.
        self._cookie = f"reid-{_derived(token, 'name')[:6]}"
        self._session = _derived(token, "session")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope)
        is_static = scope["path"].startswith("/static/")
        # An erased picture must not live on in a browser's cache.
        headers = _HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        app = self._app
        try:
            self._check_host(request)
            _check_origin(request)
            if not is_static:
                headers |= self._admit(request)
            _check_length(request)
        except HTTPException as refusal:
            app = await problems.explain(request, refusal)
        await app(scope, receive, send_with_headers)

    def _check_host(self, request: Request) -> None:
        """Any site can point its own name at this machine. It cannot do so with an address."""
        name = _name_in(request.headers.get("host", ""))
        if name not in self._names and not _is_address(name):
            raise HTTPException(
                403,
                f"This service does not answer to the name '{name}'. "
                "Use its address, or start it with --allow-host.",
            )

    def _admit(self, request: Request) -> dict[str, str]:
        """Return the headers to add to the answer."""
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _equal(bearer.strip(), self._token):
            return {}
        is_reading = request.method in _READS
        if is_reading and _equal(request.query_params.get("token", "").strip(), self._token):
            secure = "; Secure" if request.scope["scheme"] == "https" else ""
            cookie = f"{self._cookie}={self._session}; Path=/; HttpOnly; SameSite=Lax{secure}"
            return {"Set-Cookie": cookie}
        has_session = _equal(request.cookies.get(self._cookie, ""), self._session)
        if has_session and (is_reading or "origin" in request.headers):
            return {}
        raise HTTPException(
            401,
            "The token is missing or wrong. Open the link that `reid serve` printed, or send the "
            "header `Authorization: Bearer TOKEN`.",
            {"WWW-Authenticate": "Bearer"},
        )


def _check_origin(request: Request) -> None:
    origin, host = request.headers.get("origin"), request.headers["host"].lower()
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise HTTPException(403, "A page from elsewhere may not use this service.")


def _check_length(request: Request) -> None:
    """The application counts the bytes of a body that does not state its length."""
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > uploads.MAX_BYTES:
        raise HTTPException(413)


def _name_in(host: str) -> str:
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _derived(token: str, purpose: str) -> str:
    return hmac.new(token.encode(), purpose.encode(), "sha256").hexdigest()


def _equal(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
