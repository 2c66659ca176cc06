"""ONNX Runtime, set up the way the pipeline needs it."""

from pathlib import Path
from typing import Any

from reid_core.errors import InputError, import_extra


def open_session(network: Path | bytes, name: str, threads: int = 1) -> Any:
    """One thread suits batches, which run side by side. `name` is for messages."""
    runtime = import_extra("onnxruntime", "onnx", name)
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Idle between calls.
    try:
        return runtime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # It has many kinds, with no common base.
        what = network if isinstance(network, Path) else name
        raise InputError(f"Cannot use {what} as an ONNX network: {error}") from None
