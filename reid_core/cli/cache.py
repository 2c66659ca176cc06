"""The `cache` commands."""

from dataclasses import asdict

import reid_core
from reid_core.cli import options, printing

app = options.group()


@app.command()
def info(json: options.Json = False) -> None:
    """Show where the cache is, and how full."""
    state = reid_core.cache.info()
    if json:
        printing.as_json(asdict(state))
    else:
        size = f"{state.bytes / 1e6:,.1f} MB of at most {state.limit_bytes / 1e6:,.0f} MB"
        printing.fields({"path": state.path, "entries": f"{state.entries:,}", "size": size})


@app.command()
def clear() -> None:
    """Delete everything in the cache."""
    reid_core.cache.clear()
    printing.say("The cache is empty.")
