"""The referee in PyTorch. Its frozen weights multiply as integers, as they do when shipped, which is twice as fast."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from torch import Tensor, nn
from torch.nn import functional as F

from memkeel.models import labels
from memkeel.models.base import Checkpoint
from memkeel.models.referee import base
from memkeel.models.referee.positions import distances
from memkeel.models.referee.vocabulary import converted
from training import loop

RANK = 16
GAIN = 3  # of an adapter's output; with 1 it learns slowly, and with 10 no better
_ENTAILS, _NEUTRAL, _CONTRADICTS = range(3)  # the base model's outputs


def _packed(weight: Tensor) -> object:
    scales = weight.abs().amax(1).clamp(min=1e-8) / 63
    with warnings.catch_warnings(action="ignore"):  # deprecated, but the only integer product that is fast on AVX2
        rows = torch.quantize_per_channel(weight, scales.double(), torch.zeros(len(scales), dtype=int), 0, torch.qint8)
        return torch.ops.quantized.linear_prepack(rows, None)


def _product(x: Tensor, packed: object) -> Tensor:
    """One range serves the whole tensor, so each row is first scaled to fill it."""
    peaks = x.abs().amax(1, keepdim=True).clamp_(min=1e-20)
    return torch.ops.quantized.linear_dynamic(x / peaks, packed, False).mul_(peaks)


class _IntegerProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, linear: "Adapted") -> Tensor:
        context.linear = linear
        return _product(x * linear.evening, linear.packed).add_(linear.base_bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _product(gradient, context.linear.packed_transposed), None


class Adapted(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, *, frozen: bool) -> None:
        super().__init__()
        self.weight, self.base_bias, self.frozen, self.packed = weight, bias, frozen, None
        self.register_buffer("evening", torch.ones(weight.shape[1]))
        if not frozen:
            self.a = nn.Parameter(torch.randn(RANK, weight.shape[1]) / math.sqrt(3 * weight.shape[1]))
            self.b = nn.Parameter(torch.zeros(weight.shape[0], RANK))

    def forward(self, x: Tensor) -> Tensor:
        if self.packed is None:
            # A few inputs are far larger than the rest, and would leave the rest no precision (SmoothQuant).
            usual = x.detach().abs().quantile(0.99, dim=0).clamp(min=0.05)
            self.evening = (self.weight.abs().amax(0) / usual).sqrt().half().float()
            y = F.linear(x, self.weight, self.base_bias)
        else:
            y = _IntegerProduct.apply(x, self)
        return y if self.frozen else torch.addmm(y, x @ self.a.T, self.b.T, alpha=GAIN)

    def pack(self) -> None:
        self.packed = _packed(self.weight / self.evening)
        self.packed_transposed = None if self.frozen else _packed(self.weight.T.contiguous())


class Layer(nn.ModuleDict):
    def __init__(self, checkpoint: Checkpoint, number: int) -> None:
        super().__init__()
        frozen = number < base.FROZEN_LAYERS
        for name, source in (base.LINEARS | base.NORMS).items():
            weight, bias = (
                torch.from_numpy(checkpoint.read(f"deberta.encoder.layer.{number}.{source}.{part}"))
                for part in ("weight", "bias")
            )
            if name in base.LINEARS:
                self[name] = Adapted(weight, bias, frozen=frozen)
            else:
                self[name] = nn.LayerNorm(base.WIDTH, eps=base.EPSILON).requires_grad_(not frozen)
                self[name].load_state_dict({"weight": weight, "bias": bias})
        self.distances = [torch.from_numpy(distances(checkpoint, number, name)) for name in ("key", "query")]
        self.is_last = number == base.LAYERS - 1

    def forward(self, x: Tensor, absent: Tensor) -> Tensor:
        """`x` holds the texts' tokens end to end, padded to one length."""
        texts, length = absent.shape
        query, key, value = (
            self[name](x).view(texts, length, base.HEADS, -1).permute(2, 0, 1, 3).contiguous()
            for name in ("query", "key", "value")
        )
        near = slice(base.LONGEST - length, base.LONGEST + length)
        to_key, to_query = (
            (side.flatten(1, 2) @ table[..., near]).view(base.HEADS, texts, length, -1)
            for side, table in zip((query, key), self.distances, strict=True)
        )
        apart = torch.arange(length)[:, None] - torch.arange(length) + length
        scores = query @ key.mT + to_key.gather(3, apart.expand(base.HEADS, texts, -1, -1))
        scores = scores + to_query.gather(3, apart.T.expand(base.HEADS, texts, -1, -1)).mT
        weights = (scores / math.sqrt(3 * query.shape[-1]) - 1e4 * absent[:, None]).softmax(-1)
        mixed = (weights @ value).permute(1, 2, 0, 3).reshape(-1, base.WIDTH)
        if self.is_last:  # only the first token is read
            x, mixed = x[::length], mixed[::length]
        x = self["mix_norm"](x + self["mix"](mixed))
        return self["down_norm"](x + self["down"](F.gelu(self["up"](x))))


class Referee(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        folder = Path(snapshot_download(base.REPOSITORY, revision=base.REVISION, allow_patterns=list(base.FILES)))
        checkpoint = self.checkpoint = Checkpoint(folder / base.WEIGHTS_FILE)
        self.tokenizer = base.Tokenizer(converted(folder / base.VOCABULARY_FILE))

        def read(name: str) -> list[Tensor]:
            return [torch.from_numpy(checkpoint.read(f"{name}.{part}")) for part in ("weight", "bias")]

        self.words = torch.from_numpy(checkpoint.read(base.WORD_TABLE)).half()
        self.norm, self.pooler = read("deberta.embeddings.LayerNorm"), read("pooler.dense")
        self.layers = nn.ModuleList(Layer(checkpoint, number) for number in range(base.LAYERS))
        self.head = nn.Linear(base.WIDTH, base.OUTPUTS)
        self.gist = nn.Linear(base.WIDTH, base.OUTPUTS, bias=False)
        self._start_head_from(*read("classifier"))

    @torch.no_grad()
    def _start_head_from(self, weight: Tensor, bias: Tensor) -> None:
        """A grant starts as an entailment and a refusal as a contradiction, both taken with less confidence."""
        effects = {"loosen": _ENTAILS, "tighten": _CONTRADICTS, "neutral": _NEUTRAL}
        stances = [{"G": _ENTAILS, "X": _CONTRADICTS}.get(letter, _NEUTRAL) for letter in labels.STANCES]
        self.gist.weight.zero_()
        self.head.weight.zero_()
        self.head.bias.zero_()
        for speaker, columns in base.COLUMNS.items():
            rows = [effects[effect] for effect in labels.EFFECTS] if speaker == "nobody" else stances
            self.head.weight[columns][: len(rows)] = 0.4 * weight[rows]
            self.head.bias[columns][: len(rows)] = 0.4 * bias[rows]

    def pack(self) -> None:
        """From here on the products are of integers. Before, each call measures how to even out their inputs."""
        for module in self.modules():
            if isinstance(module, Adapted):
                module.pack()

    def forward(self, questions: Sequence[Sequence[int]]) -> Tensor:
        ids = nn.utils.rnn.pad_sequence([torch.tensor(question) for question in questions], batch_first=True)
        x = F.layer_norm(self.words[ids.flatten()].float(), [base.WIDTH], *self.norm, eps=base.EPSILON)
        absent = (ids == 0).float()
        for layer in self.layers[:-1]:
            x = layer(x, absent)
        # The first token has learnt to carry entailment and little else, so the mean of all tokens is read too.
        gist = self.gist(loop.mean(x.view(*ids.shape, -1), 1 - absent))
        return gist + self.head(F.gelu(F.linear(self.layers[-1](x, absent), *self.pooler)))
