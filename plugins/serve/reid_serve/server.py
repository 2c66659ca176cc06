"""The process: load the model, take the port, print the link, and answer until stopped."""

import gc
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlencode

import typer
import uvicorn
from PIL import Image

from reid_core import Gallery, InputError
from reid_serve.app import create_app

log = logging.getLogger(__name__)


def run(path: Path, host: str, port: int, token: str, names: Sequence[str]) -> None:
    gallery = Gallery(path)
    gallery.model.embed(Image.new("RGB", (64, 128)))  # The first request finds everything loaded.
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            log.warning(
                "Other machines can reach %s, and nothing is encrypted. "
                "Prefer an SSH tunnel, or a proxy that adds TLS.",
                address,
            )
            names = [*names, socket.gethostname()]
        app = create_app(gallery, token, [host, *names])
        _settle_in()
        typer.echo(f"Serving {path} until Ctrl+C. Whoever has this link can see and erase it all:")
        typer.echo(link(address, port, token))
        # An access log would hold people's names, and the token.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:  # The latter is for a name that cannot be encoded.
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def link(address: str, port: int, token: str) -> str:
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}/?{urlencode({'token': token})}"


def _settle_in() -> None:
    """`reid` is set up for short commands: it tells each step, and seldom collects garbage."""
    gc.freeze()
    gc.set_threshold(2000)
    core = logging.getLogger("reid_core")
    core.setLevel(logging.WARNING)
    for handler in core.handlers:
        handler.addFilter(_NoRepeats())


class _NoRepeats(logging.Filter):
    """Every search of an uncalibrated gallery gives the same warning."""

    _last = ""

    def filter(self, record: logging.LogRecord) -> bool:
        last, self._last = self._last, record.getMessage()
        return last != self._last
