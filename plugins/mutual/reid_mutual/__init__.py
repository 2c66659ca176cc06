"""Linking tracks into people, without labels."""

from reid_core import Component, hookimpl


@hookimpl
def reid_linkers() -> list[Component]:
    return [
        Component(
            "mutual",
            "Joins tracks that share their neighbours, and learns the site as it goes",
            "reid_mutual.linker:Mutual",
        )
    ]
