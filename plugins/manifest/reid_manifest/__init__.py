"""Data sets described by a table."""

from reid_core import Component, hookimpl


@hookimpl
def reid_datasets() -> list[Component]:
    return [
        Component(
            "manifest",
            "A CSV or workbook with path, and any of identity, camera, track, time and a box",
            "reid_manifest.reader:Manifest",
        )
    ]
