"""The model file: safetensors, with the recipe and the rest as JSON in its metadata."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO
from weakref import finalize

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from reid_core.components import registry
from reid_core.contracts import Floats
from reid_core.data.dataset import Indices, Sample
from reid_core.data.files import read_bytes
from reid_core.data.outputs import Output
from reid_core.engine.extractor import Extractor
from reid_core.errors import InputError, PluginError
from reid_core.models.calibration import Calibration
from reid_core.models.pipeline import Fitted, Pipeline
from reid_core.models.state import Packer, learned, restore
from reid_core.recipes.plan import Planner, Spec
from reid_core.recipes.recipe import Recipe

FORMAT, VERSION = "reid-core model", 2
_PLAIN = ("format", "format_version", "id", "digest", "written_by")
"""The metadata that is text, and not JSON."""
_IDENTIFYING_IN_1 = ("recipe", "width", "files", "stages", "means", "metrics", "calibration")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredModel:
    fitted: Fitted
    calibration: Calibration | None
    id: str
    width: int
    recipe: dict[str, Any]
    travel: dict[str, Any] | None
    """How long people take between cameras."""


def serialise(
    fitted: Fitted,
    calibration: Calibration | None,
    width: int,
    *,
    travel: dict[str, Any] | None = None,
) -> bytes:
    packer, pipeline = Packer(), fitted.pipeline

    def state(spec: Spec, component: object) -> Any:
        try:
            return packer.pack(learned(component))
        except TypeError as error:
            raise PluginError(f"{_who(spec)} cannot be saved: {error}.") from None

    def contents(spec: Spec, path: str) -> Any:
        files = {parts: read_bytes(file) for parts, file in spec.files(path).items()}
        return packer.pack({parts: np.frombuffer(data, np.uint8) for parts, data in files.items()})

    described = {
        "recipe": pipeline.recipe,
        "width": width,
        "files": {path: contents(spec, path) for spec in pipeline.specs for path in spec.paths()},
        "stages": [state(node.specs[-1], fitted.stages[node]) for node in pipeline.nodes],
        "means": [packer.pack(head.means) for head in fitted.heads],
        "metrics": [state(pipeline.metric, head.metric) for head in fitted.heads],
        "travel": packer.pack(travel),
        "calibration": packer.pack(calibration and asdict(calibration)),
    }
    identifier = packer.digest(json.dumps(described).encode()).hex()
    described["plugins"] = {
        s.entry.name: [s.entry.distribution, s.entry.version] for s in pipeline.specs
    }
    return _sealed(described, packer, identifier)


def recalibrated(content: bytes, calibration: Calibration | None) -> bytes:
    """The same model under the same id, with nothing left of its former calibration."""
    metadata, packer = _verified(content, "the model")
    described = _described(metadata)
    packer.discard(described["calibration"])
    described["calibration"] = packer.pack(calibration and asdict(calibration))
    return _sealed(described, packer, metadata["id"])


def parse(content: bytes, name: str) -> StoredModel:
    metadata, packer = _verified(content, name)
    try:
        described = _described(metadata)
        _require_plugins(described["plugins"], name)
        calibration = packer.unpack(described["calibration"])
        return StoredModel(
            _rebuild(described, packer),
            calibration and Calibration(**calibration),
            metadata["id"],
            described["width"],
            described["recipe"],
            packer.unpack(described.get("travel")),
        )
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is damaged: {type(error).__name__}: {error}.") from None


def _is_model(file: BinaryIO) -> bool:
    header = file.read(min(int.from_bytes(file.read(8), "little"), 1 << 27))
    return header.startswith(b"{") and f'"format":"{FORMAT}"'.encode() in header


_OUTPUT = Output("a model", _is_model)


def destination(name: str | PathLike[str]) -> Path:
    """A place to save a model. Only another model may be replaced, so no input ever is."""
    return _OUTPUT.check(name)


def write(name: str | PathLike[str], content: bytes) -> None:
    with _OUTPUT.writing(name) as partial:
        partial.write_bytes(content)


def check_round_trip(
    loaded: Fitted, samples: Sequence[Sample], rows: Indices, expected: Floats
) -> None:
    """Catch, before it is saved, a plugin that keeps what it learned where it is not stored."""
    try:
        actual = loaded.embed(Extractor(samples, loaded.stages), rows)
        is_same = np.allclose(actual, expected, 1e-3, 1e-3 * np.abs(expected).max())
        problem = "" if is_same else "its embeddings change"
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        problem = f"{type(error).__name__}: {error}"
    if problem:
        suspects = ", ".join(dict.fromkeys(map(_who, loaded.pipeline.specs)))
        raise PluginError(
            f"The model does not survive saving ({problem}). A plugin must keep what it learns in "
            f"attributes that end in an underscore. Run `reid plugins check` on: {suspects}."
        )


def _who(spec: Spec) -> str:
    return f"{spec.entry.name} from {spec.entry.distribution}"


def _sealed(described: dict[str, Any], packer: Packer, identifier: str) -> bytes:
    metadata = {name: json.dumps(value) for name, value in described.items()}
    metadata |= {"format": FORMAT, "format_version": str(VERSION), "id": identifier}
    metadata["written_by"] = version("reid-core")
    metadata["digest"] = _digest(metadata, packer)
    return safetensors.numpy.save(packer.arrays, metadata)


def _digest(metadata: dict[str, str], packer: Packer) -> str:
    covered = {key: text for key, text in metadata.items() if key != "digest"}
    return packer.digest(json.dumps(covered, sort_keys=True).encode()).hex()


def _verified(content: bytes, name: str) -> tuple[dict[str, str], Packer]:
    metadata = _metadata(content, name)
    try:
        packer = Packer(safetensors.numpy.load(content))
    except SafetensorError as error:
        raise InputError(f"{name} is cut short or damaged ({error}). Copy it again.") from None
    if metadata["format_version"] == "1":  # It has no digest, but its id is one.
        fields = ", ".join(f'"{key}": {metadata.get(key)}' for key in _IDENTIFYING_IN_1)
        intact = metadata.get("id") == packer.digest(f"{{{fields}}}".encode()).hex()
    else:
        intact = metadata.get("digest") == _digest(metadata, packer)
    if not intact:
        raise InputError(f"{name} is damaged: it does not match its digest. Copy it again.")
    return metadata, packer


def _described(metadata: dict[str, str]) -> dict[str, Any]:
    return {key: json.loads(text) for key, text in metadata.items() if key not in _PLAIN}


def _metadata(content: bytes, name: str) -> dict[str, str]:
    end, opening = 8 + int.from_bytes(content[:8], "little"), content[8:9]
    if not content or (opening in (b"{", b"") and len(content) < end < 1 << 32):
        raise InputError(f"{name} is cut short: it has only {len(content):,} bytes. Copy it again.")
    try:
        metadata = json.loads(content[8:end] if opening == b"{" else b"")["__metadata__"]
        ours, written = metadata["format"] == FORMAT, int(metadata["format_version"])
    except ValueError, LookupError, TypeError:
        ours = False
    if not ours:
        raise InputError(f"{name} is not a reid-core model. `reid fit` makes one.")
    if written > VERSION:
        raise InputError(
            f"{name} has the newer format version {written}, and this reid-core reads up to "
            f"{VERSION}. Upgrade reid-core."
        )
    return metadata


def _require_plugins(plugins: dict[str, list[str]], name: str) -> None:
    for component, (distribution, wanted) in plugins.items():
        entries = [entry for entry in registry.installed().entries if entry.name == component]
        if not entries:
            raise InputError(
                f"{name} needs the plugin {component}, which is not installed. "
                f"Install {distribution} {wanted}."
            )
        # The built-in plugins promise the same embeddings in every release. Others may not.
        if distribution != "reid-core" and all(entry.version != wanted for entry in entries):
            found = entries[0].version
            log.warning("%s was fitted with %s %s, not %s.", name, distribution, wanted, found)


def _rebuild(described: dict[str, Any], packer: Packer) -> Fitted:
    folder = TemporaryDirectory(prefix="reid-") if described["files"] else None
    places = {}
    for number, (original, packed) in enumerate(described["files"].items()):
        root = Path(folder.name if folder else "", str(number))
        place = root / f"file{Path(original).suffix}"
        for parts, data in packer.unpack(packed).items():
            file = place.joinpath(*parts).resolve()
            if not file.is_relative_to(root.resolve()):
                raise ValueError(f"it holds a file outside its own folder, {parts}")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        places[original] = str(place)

    fitted = Pipeline.of(Recipe(**described["recipe"]), Planner(places=places)).unfitted()
    if folder:
        finalize(fitted.pipeline, folder.cleanup)
    for node, state in zip(fitted.pipeline.nodes, described["stages"], strict=True):
        restore(fitted.stages[node], packer.unpack(state))
    heads = zip(fitted.heads, described["means"], described["metrics"], strict=True)
    for head, means, state in heads:
        head.means = packer.unpack(means)
        restore(head.metric, packer.unpack(state))
    return fitted
