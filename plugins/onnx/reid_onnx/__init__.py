"""Anyone's network, from an ONNX file."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [
        Component(
            "onnx",
            "A network from an ONNX file; needs the extra onnx",
            "reid_onnx.descriptor:Onnx",
        )
    ]
