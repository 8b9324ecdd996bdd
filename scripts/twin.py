"""Builds the PyTorch twin of a preset from its TOML, which gpubench-tui has already checked."""

from abc import ABC, abstractmethod
from collections import Counter, OrderedDict

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional

import hugging_face
from harness import Record, parse_toml

BUILT_IN_INPUTS = {"inception-v3": [3, 299, 299], "resnet-50": [3, 224, 224]}
# A layer's name in a state dict is this and a count from 1. The rest hold no weights.
PREFIXES = {nn.Conv2d: "conv", nn.Linear: "fc", nn.BatchNorm2d: "bn"}
HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
# Low enough that no first step overflows. One that did would be skipped, and cost less.
FIRST_LOSS_SCALE = 128.0


class Trainable(ABC):
    """A preset's model and optimizer."""

    model: nn.Module

    def __init__(self, toml: str) -> None:
        train: Record = parse_toml(toml).get("train", {})
        self._optimizer: Record = train.get("optimizer", {})
        self.clip: float | None = train.get("clip")

    @abstractmethod
    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        """Draws samples, and a label for each row of the logits that the model gives them."""

    def parameters(self) -> int:
        return sum(p.numel() for p in hugging_face.trained(self.model).values())

    def optimizer(self, capturable: bool = False) -> torch.optim.Optimizer:
        """Returns the preset's optimizer, fused where PyTorch can. Presets share its defaults.

        A capturable one keeps its step count on the GPU, as a CUDA graph needs. SGD has none.
        """
        settings, params = dict(self._optimizer), self.model.parameters()
        match settings.pop("type", "sgd"):
            case "sgd":
                return torch.optim.SGD(params, fused=True, **settings)
            case "adam":
                return torch.optim.Adam(params, fused=True, capturable=capturable, **settings)
            case "adamw":
                return hugging_face.adamw(self.model, settings, fused=True, capturable=capturable)
            case "adadelta":
                return torch.optim.Adadelta(params, capturable=capturable, **settings)
            case "rmsprop":
                if "rho" in settings:
                    settings["alpha"] = settings.pop("rho")
                return torch.optim.RMSprop(params, capturable=capturable, **settings)
            case other:
                raise ValueError(f"the optimizer {other} has no twin; add it to {__file__}")


class Twin(Trainable):
    """A classifier. Its weights start as PyTorch's modules draw them."""

    def __init__(self, toml: str) -> None:
        super().__init__(toml)
        self.device, self.layout = torch.device("cpu"), torch.contiguous_format
        preset = parse_toml(toml)
        model: Record = preset["model"]
        self.input: list[int] = model.get("input") or BUILT_IN_INPUTS[model["builtin"]]
        self.classes: int = preset.get("data", {}).get("classes") or usual_classes(model)
        binary = model.get("loss") == "binary-cross-entropy" and self.classes == 2
        logits = 1 if binary else self.classes
        match model.get("builtin"):
            case "inception-v3":
                self.model = torchvision.models.inception_v3(
                    num_classes=logits, aux_logits=False, transform_input=False, init_weights=False
                )
            case "resnet-50":
                self.model = torchvision.models.resnet50(num_classes=logits)
            case _:
                self.model = chain(model["layers"], self.input, logits)

    def place(self, device: torch.device, layout: torch.memory_format) -> "Twin":
        self.model.to(device, memory_format=layout)  # type: ignore[call-overload]
        self.device, self.layout = device, layout
        return self

    def batch(self, size: int) -> tuple[Tensor, Tensor]:
        samples = torch.randn(size, *self.input).to(self.device, memory_format=self.layout)
        return samples, torch.randint(self.classes, [size], device=self.device)


def autocast(device_type: str, precision: str) -> torch.autocast:
    """Does nothing in fp32 and tf32. Its cache of cast weights is off, as CUDA graphs need."""
    half = HALF_TYPES.get(precision)
    return torch.autocast(device_type, half, enabled=half is not None, cache_enabled=False)


def loss_scaler(device_type: str, precision: str) -> torch.amp.GradScaler:
    """Does nothing except in fp16."""
    return torch.amp.GradScaler(device_type, FIRST_LOSS_SCALE, enabled=precision == "fp16")


def loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy for one logit a sample, and cross-entropy for more."""
    if logits.shape[1] == 1:
        return functional.binary_cross_entropy_with_logits(logits[:, 0], labels.to(logits.dtype))
    return functional.cross_entropy(logits, labels)


def usual_classes(model: Record) -> int:
    if model.get("loss") == "binary-cross-entropy":
        return 2
    if "builtin" in model:
        return 1000
    for layer in reversed(model["layers"]):
        if layer["type"] in ("conv", "dense"):
            return max(int(layer.get("filters", layer.get("units", 10))), 2)
    return 10


def chain(layers: list[Record], sample: list[int], logits: int) -> nn.Module:
    """Chains a list of layers, sizing each by passing a sample through those before it."""
    named: OrderedDict[str, nn.Module] = OrderedDict()
    counts: Counter[str] = Counter()
    x = torch.zeros(1, *sample)
    for layer in layers:
        modules = [module_of(layer, x, logits)]
        if layer["type"] == "dense":
            modules.insert(0, nn.Flatten())
        elif x.dim() == 2 and layer["type"] != "dropout":
            modules.insert(0, nn.Unflatten(1, (-1, 1, 1)))
        if layer.get("activation") == "relu":
            modules.append(nn.ReLU(inplace=True))
        for module in modules:
            prefix = PREFIXES.get(type(module), "op")
            counts[prefix] += 1
            named[f"{prefix}{counts[prefix]}"] = module
            x = module.eval()(x)
    return nn.Sequential(named | OrderedDict(scores=nn.Flatten())).train()


def module_of(layer: Record, x: Tensor, logits: int) -> nn.Module:
    channels, bias, padding = x.shape[1], layer.get("bias", True), layer.get("padding", 0)
    match layer["type"]:
        case "conv":
            kernel, stride = layer.get("kernel", 3), layer.get("stride", 1)
            return nn.Conv2d(channels, layer["filters"], kernel, stride, padding, bias=bias)
        case "dense":
            return nn.Linear(x.numel(), layer.get("units", logits), bias=bias)
        case "batchnorm":
            return nn.BatchNorm2d(channels, eps=layer.get("eps", 1e-5))
        case "maxpool":
            return nn.MaxPool2d(layer.get("size", 2), layer.get("stride"), padding)
        case "avgpool":
            return nn.AvgPool2d(layer.get("size", 2), layer.get("stride"), padding)
        case "globalpool":
            return nn.AdaptiveAvgPool2d(1)
        case "dropout":
            return nn.Dropout(layer.get("rate", 0.5))
        case other:
            raise ValueError(f"the layer {other} has no twin; add it to {__file__}")
