"""Embeddings that were computed elsewhere."""

from reid_core import Component, hookimpl


@hookimpl
def reid_descriptors() -> list[Component]:
    return [Component("npz", "Anyone's embeddings, from an .npz file", "reid_npz.descriptor:Npz")]
