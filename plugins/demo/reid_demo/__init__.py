"""Synthetic pedestrians, for trying things out and for tests."""

from reid_core import Component, hookimpl


@hookimpl
def reid_datasets() -> list[Component]:
    return [
        Component(
            "demo",
            "Synthetic pedestrians seen by several cameras; needs no path",
            "reid_demo.generator:Demo",
        )
    ]
