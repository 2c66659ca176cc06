"""CN: how well each of eleven colour names fits each patch."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "cn",
            "A grid of colour names; needs an encoder",
            "reid_cn.descriptor:ColourNames",
            paper="Ksibi, Mejdoub and Ben Amar, Supervised Person Re-ID based on Deep Hand-"
            "crafted and CNN Features, VISAPP 2018",
        )
    ]
