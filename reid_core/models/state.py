"""What a component has learned, as named arrays and a JSON value that refers to them."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def learned(component: object) -> dict[str, Any]:
    return {name: value for name, value in vars(component).items() if _is_learned(name)}


def restore(component: object, state: Mapping[str, Any]) -> None:
    vars(component).update({name: value for name, value in state.items() if _is_learned(name)})


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class Packer:
    """Every container becomes an object whose one key names its type, so none is mistaken."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None) -> None:
        self.arrays = dict(arrays or {})

    def pack(self, value: object) -> Any:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            name = str(len(self.arrays))
            self.arrays[name] = np.asarray(value, order="C")  # safetensors ignores strides.
            return {"array" if isinstance(value, np.ndarray) else "scalar": name}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": list(map(self.pack, value))}
        if isinstance(value, dict):
            return {"dict": [[self.pack(key), self.pack(item)] for key, item in value.items()]}
        if value is None or isinstance(value, str | int | float):
            return value
        raise TypeError(f"a {type(value).__name__} is neither a numeric array nor JSON")

    def unpack(self, packed: Any) -> Any:
        match packed:
            case {"array": name}:
                return self.arrays[name]
            case {"scalar": name}:
                return self.arrays[name][()]
            case {"list": items}:
                return list(map(self.unpack, items))
            case {"tuple": items}:
                return tuple(map(self.unpack, items))
            case {"dict": pairs}:
                return {self.unpack(key): self.unpack(item) for key, item in pairs}
        return packed

    def discard(self, packed: Any) -> None:
        """Drop the arrays of the value that was packed last."""
        match packed:
            case {"array": name} | {"scalar": name}:
                del self.arrays[name]
            case {"list": items} | {"tuple": items} | {"dict": items} | [*items]:
                for item in items:
                    self.discard(item)

    def digest(self, description: bytes) -> bytes:
        digest = hashlib.sha256(description)
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name}{array.dtype}{array.shape}".encode())
            digest.update(array.reshape(-1).view(np.uint8).data)
        return digest.digest()
