import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, demo_images
from reid_core import InputError
from reid_core.testing import check
from reid_onnx.descriptor import Onnx

pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")


@pytest.fixture
def network(tmp_path):
    """Saves a network that flattens an input of the given shape."""

    def save(*shape):
        given = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        result = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
        flatten = onnx.helper.make_node("Flatten", ["x"], ["y"])
        graph = onnx.helper.make_graph([flatten], "flatten", [given], [result])
        opsets = [onnx.helper.make_opsetid("", 17)]
        onnx.save(
            onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), tmp_path / "n.onnx"
        )
        return tmp_path / "n.onnx"

    return save


@pytest.mark.parametrize("batch", ["n", 1, 4])
def test_it_feeds_standardised_planes_at_any_batch_size(network, batch):
    descriptor = Onnx(network(batch, 3, 16, 8), mean=(0, 0.5, 1), std=(1, 2, 4), channels="bgr")
    images = demo_images(5, descriptor.size)
    expected = ((images[..., ::-1] / 255 - (0, 0.5, 1)) / (1, 2, 4)).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(descriptor.transform(images), expected.reshape(5, -1), atol=1e-6)


def test_it_mixes_by_name_and_a_model_carries_the_file(network, tmp_path):
    path = network("n", "h", "w", 3)
    expression = f"onnx(path='{path}', height=16, width=8)"
    assert check(expression)
    before = reid_core.fit(SMALL_DEMO, f"whosv2+{expression}", output=tmp_path / "m").embed(
        SMALL_DEMO
    )
    path.unlink()
    np.testing.assert_array_equal(reid_core.load_model(tmp_path / "m").embed(SMALL_DEMO), before)


def test_weights_in_a_second_file_count_in_the_cache_and_travel_with_the_model(tmp_path):
    def export(scale):
        weights = onnx.numpy_helper.from_array(np.full((3, 16, 8), scale, np.float32), "w")
        ends = [
            [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", 3, 16, 8])]
            for name in "xy"
        ]
        nodes = [onnx.helper.make_node("Mul", ["x", "w"], ["y"])]
        graph = onnx.helper.make_graph(nodes, "scale", *ends, [weights])
        opsets = [onnx.helper.make_opsetid("", 17)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        data.unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location=data.name, size_threshold=0)
        return reid_core.extract(SMALL_DEMO, f"onnx(path='{path}')")["features"]

    path, data = tmp_path / "net.onnx", tmp_path / "net.onnx.data"
    np.testing.assert_allclose(2 * export(1), export(2))
    model = reid_core.fit(SMALL_DEMO, f"onnx(path='{path}')", "cosine", output=tmp_path / "m")
    before = model.embed(SMALL_DEMO)
    path.unlink(), data.unlink()
    np.testing.assert_array_equal(reid_core.load_model(tmp_path / "m").embed(SMALL_DEMO), before)


@pytest.mark.parametrize(
    ("shape", "height", "message"),
    [
        (("n", 3, "h", "w"), None, "give one"),
        ((1, 3, 16, 8), 32, "only 16×8"),
        ((1, 9), None, "colour"),
    ],
)
def test_a_misfit_gets_its_cause(network, shape, height, message):
    with pytest.raises(InputError, match=message):
        Onnx(network(*shape), height)
