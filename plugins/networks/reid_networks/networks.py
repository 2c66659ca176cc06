"""The networks, and the weights that they start from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import AlexNet_Weights, alexnet

from reid_core import InputError
from reid_core.errors import some_of, suggest
from reid_networks.descriptor import SIZE

CAFFENET = "caffenet"
RESNET_STRIPES, KEEPING_ROWS = 4, (1, 2)
# timm's default ResNet weights have been trained in a way that fine-tunes slowly.
_PREFERRED = {f"resnet{depth}": f"resnet{depth}.tv_in1k" for depth in (18, 34)}
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def input_size(backbone: str) -> tuple[int, int]:
    if backbone.lower() == CAFFENET:
        return 227, 227
    config = timm_config(backbone)
    return tuple(config.input_size[1:]) if config and config.fixed_input_size else SIZE


def timm_config(name: str) -> Any:
    if not timm.is_model(name):
        advice = suggest(name, [CAFFENET, *timm.list_models()])
        raise InputError(f"The network '{name}' is not one of timm's. {advice}")
    try:
        return timm.get_pretrained_cfg(_PREFERRED.get(name, name))
    except RuntimeError as error:
        raise InputError(f"The network '{name}' is not one of timm's: {error}") from None


def timm_trunk(name: str, download: bool, **options: Any) -> Any:
    try:
        return timm.create_model(_PREFERRED.get(name, name), download, num_classes=0, **options)
    except Exception as error:  # The hub's client raises many kinds.
        raise _unavailable(name, error) from None


class Standardise(nn.Module):  # type: ignore[misc,unused-ignore]
    """From uint8 pictures to what a trunk was pretrained on. They stay channels-last in memory."""

    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        config = getattr(trunk, "pretrained_cfg", {})
        self.register_buffer("mean", 255 * torch.tensor(config.get("mean", _MEAN)))
        self.register_buffer("deviation", 255 * torch.tensor(config.get("std", _DEVIATION)))

    def forward(self, images: Tensor) -> Tensor:
        # As planes first, so that an export has no transposition left in it.
        planes = images.permute(0, 3, 1, 2)
        return (planes - self.mean[:, None, None]) / self.deviation[:, None, None]


class StripeMeans(nn.Module):  # type: ignore[misc,unused-ignore]
    """Each channel's mean over the whole map, and then over each stripe."""

    def __init__(self, stripes: int) -> None:
        super().__init__()
        self.stripes = stripes

    def forward(self, maps: Tensor) -> Tensor:
        rows = maps.mean(dim=3)
        parts = (rows, *rows.tensor_split(self.stripes, dim=2))
        return torch.cat([part.mean(dim=2) for part in parts], dim=1)


class Network(nn.Module):  # type: ignore[misc,unused-ignore]
    """A trunk, which ImageNet weights fit, and a neck that gives `parts` × `width` values.

    With stripes, a trunk that is to be trained keeps twice as many rows as usual, and pools the
    whole crop and each stripe of it. With `mirror` it averages a picture with its mirror image,
    except while it trains.
    """

    def __init__(
        self,
        backbone: str,
        trained: bool,
        download: bool = False,
        stripes: int | None = None,
        mirror: bool = False,
        shallow: bool = False,
    ) -> None:
        super().__init__()
        self.backbone, self.parts, self.mirror = backbone, 1, mirror
        self.is_modern = backbone.lower() != CAFFENET
        self._early_layers: list[nn.Module] = []
        self.neck: nn.Module = nn.Identity()
        if self.is_modern:
            self.trunk = timm_trunk(backbone, download)
            self.width = getattr(self.trunk, "head_hidden_size", None) or self.trunk.num_features
            head = self.trunk.pretrained_cfg.get("classifier") or ()
            self.unused = tuple(f"{n}." for n in ([head] if isinstance(head, str) else head))
        else:
            self.trunk, self.neck, self.width = _caffenet(trained, download)
            self.unused = ("classifier.",) if trained else ("classifier.6.",)
        if stripes is None:
            stripes = RESNET_STRIPES if isinstance(self.trunk, timm.models.ResNet) else 0
        if trained and stripes:
            self._divide(stripes, shallow)
        if trained and self.is_modern:
            self.neck = nn.BatchNorm1d(self.parts * self.width)
        self.standardise = Standardise(self.trunk)
        self.grey = self.standardise.mean.to(torch.uint8).numpy()

    def forward(self, images: Tensor) -> Tensor:
        inputs = self.standardise(images)
        if self.mirror and not self.training:
            return (self._describe(inputs) + self._describe(inputs.flip(3))) / 2
        return self._describe(inputs)

    def freeze_early_layers(self) -> None:
        """Pretrained edge filters gain less from training than the epochs that it would cost."""
        for layer in self._early_layers:
            layer.requires_grad_(False)

    def _describe(self, inputs: Tensor) -> Tensor:
        if self.parts == 1:
            return self.neck(self.trunk(inputs))
        # A generalised mean, between the average and the maximum.
        pooled = self.pool(self.trunk.forward_features(inputs).float().pow(3))
        return self.neck((pooled.clamp(min=1e-9).log() / 3).exp())  # Quicker than a cube root.

    def _divide(self, stripes: int, shallow: bool) -> None:
        trunk = self.trunk
        if isinstance(trunk, timm.models.ResNet):
            self._early_layers = [trunk.conv1, trunk.bn1, trunk.layer1]
            _keep_rows(trunk.layer4[0])
        elif isinstance(trunk, timm.models.MobileNetV3):  # The class of MobileNetV4 too.
            self._early_layers = [trunk.conv_stem, trunk.bn1, trunk.blocks[0]]
            *_, middle, last = (n for n, stage in enumerate(trunk.blocks) if _shrinks(stage[0]))
            _keep_rows(trunk.blocks[middle][0])
            # Late blocks pay for the rows, and add little accuracy.
            if shallow:
                self._keep_blocks(middle, -(-2 * len(trunk.blocks[middle]) // 3))
            self._keep_blocks(last, 1 if shallow else -(-len(trunk.blocks[last]) // 2))
        else:
            raise InputError(
                f"Only a ResNet or a MobileNet from V3 on has stripes, and not {self.backbone}. "
                "Set ide.stripes=0."
            )
        self.parts, self.width, self.pool = 1 + stripes, trunk.num_features, StripeMeans(stripes)

    def _keep_blocks(self, stage: int, count: int) -> None:
        blocks = self.trunk.blocks[stage]
        self.unused += tuple(f"blocks.{stage}.{n}." for n in range(count, len(blocks)))
        del blocks[count:]

    def load_trunk(self, path: Path) -> None:
        """Take a file's weights, all of which must fit, but for its ImageNet classifier."""
        try:
            safe = path.suffix.lower() == ".safetensors"
            state = load_file(path) if safe else torch.load(path, "cpu", weights_only=True)
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"Cannot read {path} as a file of tensors alone: {cause}") from None
        if not isinstance(state, Mapping):
            raise InputError(f"{path} must hold a state dict: tensors by name.")
        # A training checkpoint wraps the weights, and DataParallel puts a prefix on their names.
        state = {
            str(k).removeprefix("module."): v for k, v in state.get("state_dict", state).items()
        }
        given, wanted = (
            {
                name: getattr(tensor, "shape", None)
                for name, tensor in tensors.items()
                if self._counts(name)
            }
            for tensors in (state, self.trunk.state_dict())
        )
        if misfits := sorted({name for name, _ in given.items() ^ wanted.items()}):
            raise InputError(
                f"{path} does not fit {self.backbone}. Missing, extra or of another shape: "
                f"{some_of(misfits)}."
            )
        self.trunk.load_state_dict({name: state[name] for name in given}, strict=False)

    def _counts(self, name: str) -> bool:
        return not (name.startswith(self.unused) or name.endswith("num_batches_tracked"))


def _shrinks(block: nn.Module) -> bool:
    return any(isinstance(layer, nn.Conv2d) and layer.stride[0] > 1 for layer in block.modules())


def _keep_rows(block: nn.Module) -> None:
    layers = list(block.modules())
    if not any(isinstance(layer, nn.AvgPool2d | timm.layers.BlurPool2d) for layer in layers):
        for layer in (layer for layer in layers if isinstance(layer, nn.Conv2d)):
            layer.stride = tuple(map(min, layer.stride, KEEPING_ROWS, strict=True))


def _caffenet(trained: bool, download: bool) -> tuple[Any, nn.Module, int]:
    """AlexNet's five convolutions, and new sixth and seventh layers if they are to be trained."""
    try:
        trunk = alexnet(weights=AlexNet_Weights.DEFAULT if download else None, progress=False)
    except (OSError, RuntimeError) as error:
        raise _unavailable(CAFFENET, error) from None
    if not trained:
        trunk.classifier = trunk.classifier[:-1]
        return trunk, nn.Identity(), 4096
    trunk.classifier = nn.Identity()
    layers = [nn.Linear(256 * 6 * 6, 1024), nn.ReLU(), nn.Dropout(), nn.Linear(1024, 1024)]
    # With no batch norm, PyTorch's default start lets the signal fade from layer to layer.
    for layer in layers if download else [*trunk.features, *layers]:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
    return trunk, nn.Sequential(*layers, nn.ReLU(), nn.Dropout()), 1024


def _unavailable(backbone: str, error: Exception) -> InputError:
    return InputError(
        f"Cannot get ImageNet weights for {backbone} ({type(error).__name__}: {error}). For ide, "
        "give a file with --set ide.weights=PATH, or change it: --set ide.backbone=resnet18."
    )
