"""Build an ONNX graph an operator at a time. Components describe themselves to `export` with it."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reid_core.errors import import_extra

Value = str
"""The name of a tensor in the graph."""
_OLDEST_OPSET, _OLDEST_IR = 13, 7


class OnnxGraph:
    """It takes the newest opset of what it includes, so use operators that none has changed."""

    input: Value = "images"

    def __init__(self) -> None:
        self._onnx = import_extra("onnx", "onnx", "export")
        self._numbers = count()
        self._pieces: list[Any] = []
        """Nodes and whole models, in order."""
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: Value | ArrayLike, **attributes: object) -> Value:
        """Add an operator. An input that is no `Value` becomes a constant: float32, or int64."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = self._name(kind)
        self._pieces.append(self._onnx.helper.make_node(kind, names, [output], **attributes))
        return output

    def squared_norms(self, rows: Value) -> Value:
        """As a column."""
        return self.op("ReduceSum", self.op("Mul", rows, rows), [1])

    def shorten(self, rows: Value, power: float = 1.0) -> Value:
        """Divide each row by this power of its length. A row of zeros stays as it is."""
        squares = self.op("Max", self.squared_norms(rows), 1e-30)
        return self.op("Mul", rows, self.op("Pow", squares, -power / 2))

    def include(self, content: bytes, given: Value) -> Value:
        """Feed a whole ONNX model's one input, and take its first output."""
        model = self._onnx.compose.add_prefix(self._onnx.load_from_string(content), self._name(""))
        self._pieces.append(self._onnx.helper.make_node("Identity", [given], [_input_of(model)]))
        self._pieces.append(model)
        return model.graph.output[0].name

    def serialise(self, output: Value, size: tuple[int, int], width: int, **facts: str) -> bytes:
        """The graph from `input`, shaped (any, 3, *size), to `output`, shaped (any, width)."""
        onnx, helper = self._onnx, self._onnx.helper
        models = [piece for piece in self._pieces if isinstance(piece, onnx.ModelProto)]
        opsets = {each.domain: each.version for model in models for each in model.opset_import}
        opsets[""] = max([_OLDEST_OPSET, *map(_opset, models)])
        nodes, constants, functions = [], list(self._constants), []
        for piece in self._pieces:
            if isinstance(piece, onnx.NodeProto):
                nodes.append(piece)
                continue
            if _opset(piece) < opsets[""]:
                piece = onnx.version_converter.convert_version(piece, opsets[""])
            nodes += piece.graph.node
            constants += piece.graph.initializer
            functions += piece.functions
        nodes.append(helper.make_node("Identity", [output], ["embeddings"]))
        given, returned = (
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])]
            for name, shape in ((self.input, (3, *size)), ("embeddings", (width,)))
        )
        whole = helper.make_model(
            helper.make_graph(nodes, "reid", given, returned, constants),
            opset_imports=[helper.make_opsetid(*pair) for pair in opsets.items()],
            ir_version=max([_OLDEST_IR, *(model.ir_version for model in models)]),
            functions=functions,
            producer_name="reid-core",
        )
        helper.set_model_props(whole, facts)
        return whole.SerializeToString()

    def _constant(self, value: ArrayLike) -> Value:
        array, name = np.asarray(value), self._name("constant")
        typed = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32)
        self._constants.append(self._onnx.numpy_helper.from_array(typed, name))
        return name

    def _name(self, kind: str) -> Value:
        return f"{next(self._numbers)}/{kind}"


def _opset(model: Any) -> int:
    return next(each.version for each in model.opset_import if not each.domain)


def _input_of(model: Any) -> Value:
    """Older exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return next(given.name for given in model.graph.input if given.name not in weights)
