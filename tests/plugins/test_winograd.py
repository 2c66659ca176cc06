from copy import deepcopy

import pytest

torch = pytest.importorskip("torch")
winograd = pytest.importorskip("reid_networks.winograd")
optimiser = pytest.importorskip("reid_ide.optimiser")


def twins(stride=1, bias=True):
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Conv2d(128, 136, 3, stride, padding=1, bias=bias))
    quick = deepcopy(plain)
    winograd.use_winograd(quick)
    assert isinstance(quick[0], winograd.Winograd)
    return plain, quick


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4 * expected.abs().max().item())


@pytest.mark.parametrize("stride", [1, (1, 2), (2, 1)])
@pytest.mark.parametrize("size", [(16, 8), (8, 4), (8, 2), (2, 2), (13, 7), (5, 1), (1, 1)])
def test_outputs_and_gradients_equal_a_plain_convolutions(size, stride):
    networks, results = twins(stride), []
    inputs = torch.randn(32, 128, *size, requires_grad=True)
    for network in networks:
        outputs = network(inputs)
        gradients = torch.autograd.grad(outputs.sin().sum(), [inputs, *network.parameters()])
        results.append([outputs, *gradients])
    for expected, actual in zip(*results, strict=True):
        assert_close(actual, expected)


def test_with_our_optimiser_it_learns_what_pytorch_does_even_after_an_inference():
    plain, quick = twins()
    inputs = torch.randn(8, 128, 9, 3)
    with torch.inference_mode():
        quick(inputs)
    theirs = torch.optim.AdamW(plain.parameters(), 1e-3, weight_decay=optimiser.DECAY)
    ours = optimiser.Optimiser(quick.parameters())
    for _ in range(3):
        for network in (plain, quick):
            network.zero_grad()
            # Gradients near Adam's epsilon keep it from magnifying rounding errors.
            (1e-4 * network(inputs).square().mean()).backward()
        theirs.step()
        ours.step(1e-3)
    for name, expected in plain.state_dict().items():
        assert_close(quick.state_dict()[name], expected)


def test_a_frozen_layer_takes_one_size_after_another():
    plain, quick = (network.requires_grad_(False) for network in twins())
    for size in [(8, 4), (8, 2), (8, 4)]:
        inputs = torch.randn(8, 128, *size)
        assert_close(quick(inputs), plain(inputs))
