import pickle

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, demo_images, python
from reid_core import InputError, PluginError

runtime = pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")

CROWD = "demo(identities=48, cameras=2, images=2)"


def network(path, shape=("n", 3, 16, 8), opset=11):
    """The expression for a network that pools an input of this shape, and weights the result."""
    helper = onnx.helper
    weights = onnx.numpy_helper.from_array(np.array(3, np.float32), "w")
    nodes = [
        helper.make_node("AveragePool", ["x"], ["p"], kernel_shape=[2, 2], strides=[2, 1]),
        helper.make_node("Mul", ["p", "w"], ["y"]),
    ]
    given = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
    result = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [None] * 4)
    graph = helper.make_graph(nodes, "pool", [given], [result], [weights])
    opsets = [helper.make_opsetid("", opset)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return f"onnx(path='{path}')"


def assert_agrees(model, file, size=(16, 8)):
    onnx.checker.check_model(file, full_check=True)
    session, images = runtime.InferenceSession(file), demo_images(5, size)
    (given,) = session.get_inputs()
    assert (given.type, given.shape[1:]) == ("tensor(float)", [3, *size])
    expected = model.embed(images, channels="rgb")
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    planes = images.transpose(0, 3, 1, 2) / np.float32(255)
    for count in (1, 5):
        (actual,) = session.run(None, {given.name: planes[:count]})
        np.testing.assert_allclose(actual, expected[:count], atol=2e-3)


@pytest.mark.parametrize(
    ("data", "metric"),
    [
        (SMALL_DEMO, "cosine"),
        (SMALL_DEMO, "xqda"),  # Too few people, so it whitens.
        (CROWD, "xqda(reg=0.01, unit=0.5, columns=99)"),
        (CROWD, "nfst(reg=0.01, kernel=rbf)"),
        (CROWD, "kissme"),
    ],
)
def test_an_export_has_the_weights_the_centring_and_the_metric_inside(tmp_path, data, metric):
    planar = network(tmp_path / "a.onnx").replace(")", ", channels=bgr)")
    interleaved = network(tmp_path / "b.onnx", ("n", 16, 8, 3), opset=17)
    model = reid_core.fit(data, [f"{planar}+3*{interleaved}", f"0.2*{planar}"], metric)
    assert_agrees(model, reid_core.export(model, tmp_path / "out.onnx"))


def test_the_command_replaces_its_own_export_and_no_other_network(tmp_path, reid):
    reid_core.fit(SMALL_DEMO, network(tmp_path / "a.onnx"), output=tmp_path / "m")
    statuses = [
        reid("export", tmp_path / "m", "-o", tmp_path / name).status
        for name in ("out.onnx", "out.onnx", "a.onnx")
    ]
    assert statuses == [0, 0, 2]


def test_a_model_that_cannot_be_exported_is_told_which_can(site, tmp_path, reid):
    run = reid("export", site / "site.reid", "-o", tmp_path / "out.onnx")
    assert run.status == 2
    assert "whosv2" in run.err
    assert "tiny" in run.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("shape", "message"), [((1, 3, 16, 8), "exactly 1"), (("n", 3, 8, 8), "8×8 and 16×8")]
)
def test_networks_that_cannot_share_one_open_input_are_refused(tmp_path, shape, message):
    features = [network(tmp_path / "a.onnx"), network(tmp_path / "b.onnx", shape)]
    with pytest.raises(InputError, match=message):
        reid_core.export(reid_core.fit(SMALL_DEMO, features), tmp_path / "out.onnx")


def test_an_export_that_differs_from_its_model_is_not_written(tmp_path, monkeypatch):
    model = reid_core.fit(SMALL_DEMO, network(tmp_path / "a.onnx"), "cosine")
    monkeypatch.setattr("reid_cosine.metric.Cosine.to_onnx", lambda _, g, x: g.op("Abs", x))
    with pytest.raises(PluginError, match="differs"):
        reid_core.export(model, tmp_path / "out.onnx")
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.slow
def test_tiny_equals_the_torch_network_and_then_needs_no_torch(tmp_path):
    pytest.importorskip("timm")
    pytest.importorskip("onnxscript")
    quick = ["ide.backbone=test_resnet", "ide.pretrained=false", "ide.epochs=2"]
    tiny = reid_core.fit(SMALL_DEMO, recipe="tiny", overrides=quick, output=tmp_path / "m")
    plain = reid_core.fit(SMALL_DEMO, recipe="tiny", overrides=[*quick, "ide.runtime=torch"])
    np.testing.assert_allclose(tiny.embed(SMALL_DEMO), plain.embed(SMALL_DEMO), atol=2e-3)
    assert b"site-packages" not in tiny.content
    (stage,) = tiny.fitted.stages.values()
    travelled, images = pickle.loads(pickle.dumps(stage)), demo_images(2)
    np.testing.assert_array_equal(travelled.transform(images), stage.transform(images))
    assert_agrees(plain, reid_core.export(plain, tmp_path / "plain.onnx"), (128, 64))

    code = "import sys; sys.modules.update(torch=None, timm=None); import reid_core; "
    code += "reid_core.load_model('m').embed('demo(identities=2)'); reid_core.export('m', 'm.onnx')"
    run = python("-c", code, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert_agrees(tiny, tmp_path / "m.onnx", (128, 64))
