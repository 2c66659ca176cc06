"""IDE: a network trained to tell the training identities apart."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "ide",
            "A network trained as a classifier of identities; needs the extra deep",
            "reid_ide.descriptor:Ide",
            paper="Zheng, Yang and Hauptmann, Person Re-identification: Past, Present and Future,"
            " 2016",
        )
    ]
