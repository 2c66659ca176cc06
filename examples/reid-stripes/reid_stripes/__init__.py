"""Declares the component. Every `reid` command imports this file, so it imports little."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "stripes",
            "The mean and spread of colour in horizontal stripes",
            "reid_stripes.descriptor:Stripes",
        )
    ]
