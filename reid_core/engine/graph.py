"""The stages of a plan as a graph, in which a shared sub-expression is one node."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from reid_core.components.hooks import Kind
from reid_core.components.provenance import code_fingerprint
from reid_core.data.files import read_bytes
from reid_core.errors import PluginError
from reid_core.recipes.plan import Spec


@dataclass(frozen=True)
class Node:
    """A stage's output for pictures of one size. Without a spec, it is the pictures themselves."""

    spec: Spec | None
    size: tuple[int, int]

    @classmethod
    def of(cls, spec: Spec) -> Node:
        descriptor = next(s for s in spec.chain() if s.entry.kind is Kind.DESCRIPTOR)
        match descriptor.build().size:
            case (int(height), int(width)) if height > 0 and width > 0:
                return cls(spec, (height, width))
        raise PluginError(f"The descriptor {descriptor.entry.name} needs size = (height, width).")

    def __hash__(self) -> int:
        return hash(self.spec and self.spec.text)  # A string keeps its hash.

    @cached_property
    def source(self) -> Node:
        return Node(self.spec and self.spec.source, self.size)

    @property
    def kind(self) -> Kind | None:
        return self.spec.entry.kind if self.spec else None

    @cached_property
    def specs(self) -> list[Spec]:
        return self.spec.chain() if self.spec else []

    @cached_property
    def is_fixed(self) -> bool:
        """Whether its output is the same whatever the training data."""
        return not any(spec.learns for spec in self.specs)

    def chain(self) -> list[Node]:
        """The nodes from the picture to this one."""
        return [Node(spec, self.size) for spec in (None, *self.specs)]

    def fingerprint(self) -> bytes | None:
        """A digest of all that decides its output but the pictures, or None if that is unsure."""
        digest = hashlib.sha256(repr(self.size).encode())
        modules = {"reid_core.engine.batch"}  # It decodes and resizes the pictures.
        for spec in self.specs:
            digest.update(repr((spec.entry.target, spec.entry.version, spec.settings)).encode())
            modules |= {spec.entry.target.partition(":")[0], spec.entry.load().__module__}
            for file in (file for path in spec.paths() for file in spec.files(path).values()):
                digest.update(hashlib.sha256(read_bytes(file)).digest())
        for module in sorted(modules):
            if (code := code_fingerprint(module)) is None:
                return None
            digest.update(code.encode())
        return digest.digest()


def in_order(outputs: Iterable[Node]) -> list[Node]:
    """Every node that these need, once, each after its source."""
    return list(dict.fromkeys(node for output in outputs for node in output.chain()))
