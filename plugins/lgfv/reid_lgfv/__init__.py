"""LGFV: a Fisher vector of local Fisher vectors."""

from reid_core import Component, hookimpl


@hookimpl
def reid_encoders() -> list[Component]:
    return [
        Component(
            "lgfv",
            "Two layers of Fisher vectors, with a learned reduction between",
            "reid_lgfv.encoder:Lgfv",
            paper="Ksibi, Mejdoub and Ben Amar, Supervised Person Re-ID based on Deep Hand-"
            "crafted and CNN Features, VISAPP 2018",
        )
    ]
