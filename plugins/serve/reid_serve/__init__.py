"""A gallery as an HTTP API, and as pages for a browser."""

from reid_core import Command, hookimpl


@hookimpl
def reid_commands() -> list[Command]:
    return [
        Command("serve", "Open a gallery to browsers and programs.", "reid_serve.command:serve")
    ]
