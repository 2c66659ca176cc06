import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

import reid_core
from helpers import SMALL_DEMO, demo_images, labels
from reid_core import InputError
from reid_core.data.dataset import Dataset
from reid_core.testing import ArrayTraining, check
from reid_demo.generator import Demo
from reid_ide.descriptor import Ide
from reid_timm.descriptor import Timm

timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")
safetensors_torch = pytest.importorskip("safetensors.torch")

TINY = "test_resnet"


def ide(epochs):
    return f"ide(backbone={TINY}, pretrained=false, epochs={epochs})"


@pytest.fixture
def training():
    return ArrayTraining(demo_images(8), labels(np.arange(8) // 2))


@pytest.fixture
def weights(tmp_path):
    torch.manual_seed(0)
    safetensors_torch.save_file(timm.create_model(TINY).state_dict(), tmp_path / "w.safetensors")
    return tmp_path / "w.safetensors"


def test_ide_and_timm_keep_their_contracts(weights):
    assert check(ide(1))
    assert check(f"timm(name={TINY}, height=64, width=32, weights='{weights}')")


def test_training_helps_on_people_it_has_not_seen():
    before, after = (
        reid_core.evaluate("demo(identities=64)", ide(n), "cosine", trials=1).scores["map"]
        for n in (0, 25)
    )
    assert after > before + 10


@pytest.mark.parametrize("settings", [{}, {"optimiser": "muon", "margin": 0.1}])
def test_an_interrupted_training_resumes_to_the_same_weights(training, settings):
    new = partial(Ide, TINY, 3, pretrained=False, **settings)

    class Interrupted(ArrayTraining):
        def remember(self, value):
            super().remember(value)
            raise KeyboardInterrupt

    broken = Interrupted(training.inputs, training.labels)
    with pytest.raises(KeyboardInterrupt):
        new().fit(broken)
    unbroken = new().fit(training)
    resumed = new().fit(replace(training, remembered=broken.remembered))
    for name, expected in unbroken.weights_.items():
        np.testing.assert_allclose(resumed.weights_[name], expected, atol=1e-4)


def test_another_fusion_does_not_train_again_and_the_model_saves(monkeypatch, tmp_path):
    reid_core.fit(SMALL_DEMO, ide(1))
    monkeypatch.setattr("reid_ide.training.Trainer.step", None)
    model = reid_core.fit(SMALL_DEMO, [ide(1), "whosv2"], output=tmp_path / "m")
    loaded = reid_core.load_model(tmp_path / "m")
    np.testing.assert_array_equal(loaded.embed(SMALL_DEMO), model.embed(SMALL_DEMO))


def test_mirroring_reuses_the_training_and_not_its_vectors(monkeypatch):
    crops = demo_images(2)
    both = list(map(Image.fromarray, [*crops, *crops[:, :, ::-1]]))
    plain = reid_core.fit(SMALL_DEMO, ide(1), "cosine")
    monkeypatch.setattr("reid_ide.training.Trainer.step", None)
    mirrored = reid_core.fit(SMALL_DEMO, ide(1), "cosine", overrides=["ide.mirror=true"])
    np.testing.assert_allclose(*np.split(mirrored.embed(both), 2), atol=1e-4)
    assert not np.allclose(*np.split(plain.embed(both), 2), atol=1e-4)
    assert not np.allclose(*(model.fitted.heads[0].means for model in (plain, mirrored)))


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_as_torchs_own_does(shape):
    from reid_ide.optimisers import DECAY, FILTER_RATE, Muon
    from reid_networks.hardware import Hardware

    torch.manual_seed(0)
    start = torch.randn(shape)
    filters, matrix = map(torch.nn.Parameter, (start[..., None, None].clone(), start.clone()))
    ours = Muon([filters], Hardware())
    rate = FILTER_RATE * ours.param_groups[0]["lr"]
    theirs = torch.optim.Muon([matrix], rate, DECAY, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(3, *shape):
        filters.grad, matrix.grad = gradient[..., None, None].clone(), gradient
        ours.step()
        theirs.step()
    assert (filters.flatten(1) - matrix).norm() < 0.03 * (matrix - start).norm()


@pytest.mark.parametrize(("shallow", "depths"), [(False, [6, 3]), (True, [4, 1])])
def test_a_mobilenet_with_stripes_takes_the_whole_trunks_weights(
    training, tmp_path, shallow, depths
):
    name, file = "mobilenetv4_conv_small", tmp_path / "w.safetensors"
    safetensors_torch.save_file(timm.create_model(name).state_dict(), file)
    fitted = Ide(name, 1, weights=file, stripes=4, precision="bfloat16", shallow=shallow)
    fitted.fit(training)
    assert [len(stage) for stage in fitted.network(False).trunk.blocks[2:4]] == depths
    assert fitted.transform(training.inputs[:2]).shape == (2, 5 * 960)
    with pytest.raises(InputError, match="Only a ResNet or a MobileNet"):
        Ide("test_efficientnet", 1, pretrained=False, stripes=4).fit(training)


def test_the_unsupervised_rows_ignore_the_training_labels(weights):
    features = [
        "lgfv(cn, k=4, dims=3, reduce=pca)",
        f"ide(backbone={TINY}, epochs=0, weights='{weights}')",
    ]
    samples = Demo(identities=6).generate().samples
    embeddings = []
    for rng in map(np.random.default_rng, (0, 1)):
        shuffled = Dataset([replace(s, identity=str(rng.integers(6))) for s in samples])
        embeddings.append(reid_core.fit(shuffled, features, "cosine").embed(SMALL_DEMO))
    np.testing.assert_array_equal(*embeddings)


def test_caffenet_has_the_papers_shape():
    caffenet = Ide("caffenet", 1, pretrained=False)
    images = demo_images(4, caffenet.size)
    caffenet.fit(ArrayTraining(images, labels([0, 0, 1, 1])))
    assert (caffenet.size, caffenet.transform(images).shape) == ((227, 227), (4, 1024))
    shapes = [w.shape for w in caffenet.weights_.values()]
    assert sum(len(shape) == 4 for shape in shapes) == 5
    assert [shape[0] for shape in shapes if len(shape) == 2] == [1024, 1024]


def test_timm_gives_the_networks_own_features_and_a_model_carries_it(weights, tmp_path):
    network = timm.create_model(TINY, checkpoint_path=weights).eval()
    network.reset_classifier(0)
    config, images = network.pretrained_cfg, demo_images(2, (64, 32))
    standard = (torch.tensor(images) / 255 - torch.tensor(config["mean"])) / torch.tensor(
        config["std"]
    )
    expected = network(standard.permute(0, 3, 1, 2)).detach().numpy()
    expression = f"timm(name={TINY}, height=64, width=32, weights='{weights}')"
    actual = reid_core.extract(list(map(Image.fromarray, images)), expression)["features"]
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())

    before = reid_core.fit(SMALL_DEMO, expression, output=tmp_path / "m").embed(SMALL_DEMO)
    weights.unlink()
    np.testing.assert_array_equal(reid_core.load_model(tmp_path / "m").embed(SMALL_DEMO), before)


def test_weights_that_only_partly_fit_are_an_error(training, weights):
    state = safetensors_torch.load_file(weights)
    del state["layer2.0.conv1.weight"]
    safetensors_torch.save_file(state, weights.with_name("part.safetensors"))
    with pytest.raises(InputError, match=r"does not fit.*layer2\.0\.conv1\.weight"):
        Ide(TINY, 1, weights=weights.with_name("part.safetensors")).fit(training)


def test_a_training_checkpoint_gives_the_weights_inside_it(weights):
    state = {f"module.{k}": v for k, v in safetensors_torch.load_file(weights).items()}
    torch.save({"epoch": 60, "state_dict": state}, weights.with_name("last.pth.tar"))
    plain, wrapped = (
        reid_core.extract(SMALL_DEMO, f"ide(backbone={TINY}, epochs=0, weights='{file}')")
        for file in (weights, weights.with_name("last.pth.tar"))
    )
    np.testing.assert_array_equal(wrapped["features"], plain["features"])


def test_an_untrained_ide_needs_no_training_images(weights):
    samples = Demo(identities=6, cameras=2, images=1).generate().samples
    tests = [replace(s, split="gallery" if n % 2 else "query") for n, s in enumerate(samples)]
    untrained = f"ide(backbone={TINY}, epochs=0, weights='{weights}')"
    assert reid_core.evaluate(Dataset(tests), untrained, "cosine").queries == 6


def test_timm_learns_nothing_while_it_transforms(weights):
    descriptor = Timm(TINY, 64, 32, weights)
    descriptor.fetch_weights()
    fetched = descriptor.weights_
    weights.unlink()
    descriptor.fetch_weights()
    descriptor.transform(demo_images(2, descriptor.size))
    assert descriptor.weights_ is fetched


def test_precision_is_what_the_setting_says(weights):
    default, single, half = (
        reid_core.extract(SMALL_DEMO, f"timm(name={TINY}, height=64, weights='{weights}'{more})")
        for more in ("", ", precision=float32", ", precision=bfloat16")
    )
    np.testing.assert_array_equal(default["features"], single["features"])
    error = np.abs(half["features"] - single["features"]).max() / np.abs(single["features"]).max()
    assert 1e-4 < error < 0.03


def test_a_missing_device_stops_a_training_but_not_a_trained_network(training, monkeypatch, caplog):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    moved = Ide(TINY, 1, pretrained=False, device="cuda")
    with pytest.raises(InputError, match="no cuda device"):
        moved.fit(training)
    trained = Ide(TINY, 1, pretrained=False).fit(training)
    moved.weights_, images = trained.weights_, training.inputs
    np.testing.assert_array_equal(moved.transform(images), trained.transform(images))
    assert "runs on the cpu" in caplog.text


def test_only_one_thread_at_a_time_is_let_near_mps():
    from reid_networks.hardware import Hardware

    inside = []

    def visit(number):
        with Hardware("mps").claimed():
            inside.append(number)
            time.sleep(0.01)
            return inside.pop() == number and not inside

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(visit, range(8)))


def test_a_pth_file_may_hold_tensors_and_nothing_else(training, tmp_path):
    torch.save(timm.create_model(TINY).state_dict(), tmp_path / "plain.pth")
    assert Ide(TINY, 0, weights=tmp_path / "plain.pth").fit(training).weights_
    torch.save(timm.create_model(TINY), tmp_path / "object.pth")
    with pytest.raises(InputError, match="tensors alone"):
        Ide(TINY, 0, weights=tmp_path / "object.pth").fit(training)


def test_weights_that_cannot_be_had_are_an_error(training, monkeypatch):
    def offline(*_, **__):
        raise OSError("offline")

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", offline)
    with pytest.raises(InputError, match=r"ide\.backbone=resnet18"):
        Ide("caffenet", 1).fit(training)
    with pytest.raises(InputError, match="Did you mean resnet18"):
        Ide("resnet-18")
