"""Data sets described by their folders and file names."""

from reid_core import Component, hookimpl


@hookimpl
def reid_datasets() -> list[Component]:
    return [
        Component(
            "folders",
            "A folder per identity or Market-style names, optionally in train, query, gallery",
            "reid_folders.reader:Folders",
        )
    ]
