"""Data sets described by a CSV file."""

from reid_core import Component, hookimpl


@hookimpl
def reid_datasets() -> list[Component]:
    return [
        Component(
            "manifest",
            "A CSV with path and identity, and optionally camera, split, trial, track and a box",
            "reid_manifest.reader:Manifest",
        )
    ]
