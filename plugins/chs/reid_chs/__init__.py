"""CHS: histograms of hue, saturation and value in each patch."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "chs",
            "A grid of HSV histograms; needs an encoder",
            "reid_chs.descriptor:Chs",
            paper="Ksibi, Mejdoub and Ben Amar, Supervised Person Re-ID based on Deep Hand-"
            "crafted and CNN Features, VISAPP 2018",
        )
    ]
