"""WHOSv2: weighted colour histograms of overlapping stripes, with HOG and LBP."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "whosv2",
            "Colour histograms of overlapping stripes, with HOG and LBP",
            "reid_whosv2.descriptor:Whos",
            paper="Lisanti, Masi, Bagdanov and Del Bimbo, Person Re-identification by Iterative "
            "Re-weighted Sparse Ranking, TPAMI 2015; as used by Mubariz et al., VISAPP 2018",
        )
    ]
