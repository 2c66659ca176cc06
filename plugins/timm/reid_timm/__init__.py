"""A pretrained network from timm, frozen."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "timm",
            "A frozen, pretrained network by name; needs the extra deep",
            "reid_timm.descriptor:Timm",
        )
    ]
