"""Fisher vectors of horizontal stripes, with or without a weight on the centre of the crop."""

from reid_core import Component, hookimpl


@hookimpl
def reid_encoders() -> list[Component]:
    return [
        Component(
            "gfv",
            "Fisher vectors of stripes, weighted towards the centre",
            "reid_gfv.encoder:Gfv",
            paper="Ksibi, Mejdoub and Ben Amar, Supervised Person Re-ID based on Deep "
            "Hand-crafted and CNN Features, VISAPP 2018",
        ),
        Component(
            "fv",
            "Fisher vectors of stripes, unweighted",
            "reid_gfv.encoder:Fv",
            paper="Perronnin, Sánchez and Mensink, Improving the Fisher Kernel for Large-Scale "
            "Image Classification, ECCV 2010",
        ),
    ]
