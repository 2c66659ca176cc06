"""15-d: three channels and their derivatives in each patch."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "15d",
            "A grid of intensities and derivatives; needs an encoder",
            "reid_15d.descriptor:FifteenD",
            paper="Ksibi, Mejdoub and Ben Amar, Supervised Person Re-ID based on Deep Hand-"
            "crafted and CNN Features, VISAPP 2018",
        )
    ]
