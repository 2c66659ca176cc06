"""Crops from a video or a folder of frames, by a file of tracked boxes."""

from reid_core import Component, hookimpl


@hookimpl
def reid_datasets() -> list[Component]:
    return [
        Component(
            "mot",
            "A video or frames with MOT-format boxes, such as img1/ and gt/gt.txt",
            "reid_mot.reader:Mot",
        )
    ]
