"""`reid serve`. Its help needs neither the extra nor NumPy."""

import re
import secrets
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reid_core import InputError
from reid_core.errors import require_extra


def serve(
    path: Annotated[Path, Argument(metavar="GALLERY", help="The gallery's file.")],
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Loopback keeps it to this machine.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8750,
    token: Annotated[
        str | None,
        Option(
            "--token",
            metavar="TOKEN",
            envvar="REID_TOKEN",
            help="What every request must bring.  [default: a new one at each start]",
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also answer to this name, such as a proxy's."),
    ] = None,
) -> None:
    """Open a gallery to browsers and programs, until Ctrl+C. It prints the link to follow."""
    for module in ("fastapi", "uvicorn", "python_multipart"):
        require_extra(module, "serve", "`reid serve`")
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise InputError("A token is ASCII letters, digits and punctuation, with no space.")
    if not host.strip():  # To a socket, that means every network.
        raise InputError("--host is empty. Give an address, or leave it out for loopback.")
    from reid_serve import server

    server.run(path, host, port, token or secrets.token_urlsafe(24), allow_host or [])
