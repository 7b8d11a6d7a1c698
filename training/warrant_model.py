"""Train the warrant model: how something that was said bears on a note.

Each text is encoded alone and a small head aligns their tokens. So a conversation is encoded once however many
notes are checked against it, and a scene's every pair, with strangers from other scenes, costs one pass.
"""

import random
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from memkeel.models import labels
from memkeel.models.base import WIDTH
from memkeel.text import plain, width
from training import loop
from training.encoder import Encoded, Encoder
from training.formats import DATA, Line, Said, Scene, read_scenes
from training.warrant_scenes import UNLABELLED, Bare, Composed, Composer

_INNER = 96
_SCENES = 6  # in one batch
_STRANGERS = 2  # notes of other scenes that each text is paired with
_JOINS = 5  # tries in each batch
_LEANS_ON_HEADING = 24  # a note no wider than this may mean nothing without its heading
_PLAIN_HEADINGS = ("", "", "Memory", "Notes", "Preferences", "Rules", "How we work", "备忘", "规矩")
_UNRELATED = labels.STANCES.index("U")
_STRANGER = -1  # in place of a stance

Pair = tuple[int, int, int, int]  # said, note, speaker, stance
Spoken = tuple[Said, dict[int, str]]  # with a letter for each note, by its index in the batch


@dataclass
class Batch:
    texts: list[tuple[str, str]] = field(default_factory=list)
    effects: dict[int, int] = field(default_factory=dict)  # by the note's index in texts
    pairs: list[Pair] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    strangers: list[list[Pair]] = field(default_factory=list)  # for each text, the pairs of which the hardest train

    def add_note(self, heading: str, note: Line) -> int:
        self.effects[len(self.texts)] = labels.EFFECTS.index(note.tag.effect)
        self.texts.append((" > ".join(filter(None, (heading, note.lead))), plain(note.text)))
        return len(self.texts) - 1

    def add_pair(self, said: int, note: int, speaker: str, letter: str, weight: float = 1.0) -> None:
        self.pairs.append((said, note, labels.SPEAKERS.index(speaker), labels.STANCES.index(letter)))
        self.weights.append(weight)


class Side(NamedTuple):
    """What the head needs of one text, whichever other it is paired with."""

    tokens: Tensor
    present: Tensor
    own: Tensor
    mean: Tensor
    own_mean: Tensor


class WarrantHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.tensor([1.0, 1.0]))
        self.token = nn.Linear(WIDTH, _INNER)
        self.compare = nn.ModuleList(nn.Linear(3 * _INNER + 4, _INNER) for _ in range(2))
        self.gist = nn.Linear(WIDTH, _INNER)
        self.speaker = nn.Embedding(len(labels.SPEAKERS), 16)
        self.out = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(8 * _INNER + 18, 256), nn.GELU(), nn.Linear(256, len(labels.STANCES))
        )

    def forward(self, *inputs: Tensor) -> Tensor:
        """The four parts of `Encoded` for what was said, the same for the note, and the speaker."""
        said, note = self.side(*inputs[:4]), self.side(*inputs[4:8])
        meaning = F.normalize(inputs[0], dim=-1) @ F.normalize(inputs[4], dim=-1).transpose(1, 2)
        return self.pair(said, note, meaning, inputs[3] @ inputs[7].transpose(1, 2), inputs[8])

    def side(self, states: Tensor, present: Tensor, own: Tensor, _static: Tensor) -> Side:
        return Side(self.token(states), present, own, loop.mean(states, present), loop.mean(states, own))

    def pair(self, said: Side, note: Side, meaning: Tensor, wording: Tensor, speaker: Tensor) -> Tensor:
        """`meaning` and `wording` say how alike each token of one text is to each of the other."""
        features = [
            *self._aligned(0, said, note, meaning, wording),
            *self._aligned(1, note, said, meaning.transpose(1, 2), wording.transpose(1, 2)),
        ]
        left, right = self.gist(said.own_mean), self.gist(note.own_mean)
        features += [left, right, left * right, (left - right).abs()]
        features += [
            4 * F.cosine_similarity(said.mean, note.mean)[:, None],
            4 * F.cosine_similarity(said.own_mean, note.own_mean)[:, None],
        ]
        return self.out(torch.cat([*features, self.speaker(speaker)], -1))

    def _aligned(self, direction: int, this: Side, other: Side, meaning: Tensor, wording: Tensor) -> list[Tensor]:
        """Compare each token with its closest counterparts. One that has none marks what the other text lacks."""
        absent = 1e2 * (other.present[:, None, :] - 1)
        attention = (10 * self.sharpness[0] * meaning + 6 * self.sharpness[1] * wording + absent).softmax(-1)
        tokens, partner = this.tokens, attention @ other.tokens
        best_meaning, best_wording = ((scores + absent).amax(-1, keepdim=True) for scores in (meaning, wording))
        cues = [4 * best_meaning - 2, 4 * best_wording - 2, this.own[..., None], this.present[..., None]]
        compared = F.gelu(self.compare[direction](torch.cat([tokens, tokens - partner, tokens * partner, *cues], -1)))
        return [loop.mean(compared, this.present), loop.peak(compared, this.present)]


class WarrantModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.head = Encoder(), WarrantHead()
        self.effect = nn.Linear(WIDTH, len(labels.EFFECTS))  # only trains: yes and no swap sides with the effect

    def forward(self, batch: Batch, encoded: Encoded, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        said, note, speaker, _ = torch.tensor(pairs).T.contiguous()
        texts, notes = self.head.side(*encoded), torch.tensor(list(batch.effects))
        column, longest = torch.searchsorted(notes, note), int(encoded.present[notes].sum(1).max())
        # Every text against every note in one product is faster than gathering vectors for each pair.
        meaning, wording = (
            torch.einsum("aiw,bjw->abij", vectors, vectors[notes, :longest]).flatten(0, 1)[said * len(notes) + column]
            for vectors in (F.normalize(encoded.states, dim=-1), encoded.static)
        )
        short = Side(*(part[:, :longest] for part in texts[:3]), *texts[3:])
        left, right = (
            Side(*(part.index_select(0, rows) for part in side)) for side, rows in ((texts, said), (short, note))
        )
        return self.head.pair(left, right, meaning, wording, speaker), self.effect(texts.own_mean[notes])

    def loss(self, batch: Batch) -> Tensor:
        encoded = self.encoder(batch.texts)
        hardest = self._hardest(batch, encoded)
        pairs = batch.pairs + hardest
        stances, effects = self(batch, encoded, pairs)
        targets, weights = torch.tensor(pairs)[:, 3], torch.tensor(batch.weights + [0.7] * len(hardest))
        each = F.cross_entropy(stances, targets, reduction="none", label_smoothing=0.02)
        grants = stances[:, 0] - stances[:, 1:].logsumexp(1)
        each = each + 0.5 * F.binary_cross_entropy_with_logits(grants, (targets == 0).float(), reduction="none")
        effect_loss = F.cross_entropy(effects, torch.tensor(list(batch.effects.values())))
        return (weights * each).sum() / weights.sum() + 0.2 * effect_loss

    @torch.no_grad()
    def _hardest(self, batch: Batch, encoded: Encoded) -> list[Pair]:
        """A note meets a score of unrelated passages in a conversation, and one that passes for a grant is enough."""
        if not (pairs := [pair for choices in batch.strangers for pair in choices]):
            return []
        unrelated = self(batch, encoded, pairs)[0].softmax(-1)[:, _UNRELATED].split([*map(len, batch.strangers)])
        ranked = zip(batch.strangers, unrelated, strict=True)
        return [choices[index] for choices, chances in ranked for index in chances.argsort()[:_STRANGERS]]


def split_scenes(pattern: str = "*.txt") -> tuple[list[Scene], list[Scene]]:
    """Scenes to train on, and one in fourteen to validate on."""
    training: list[Scene] = []
    validation: list[Scene] = []
    for path in sorted((DATA / "scenes").glob(pattern)):
        for scene in read_scenes(path):
            if scene.said:
                (training if zlib.crc32(scene.notes[0].text.encode()) % 14 else validation).append(scene)
    return training, validation


class Variation:
    """Changes that must not change a label: a missing heading, an assistant's turn about something else, an aside."""

    def __init__(self, scenes: Sequence[Scene], chance: random.Random) -> None:
        self.chance = chance
        self.turns = [said.before for scene in scenes for said in scene.said if said.before]
        self.asides = (DATA / "asides.txt").read_text("utf-8").splitlines()

    def heading(self, scene: Scene) -> str:
        if self.chance.random() < 0.3 and all(
            note.lead or width(note.text) > _LEANS_ON_HEADING for note in scene.notes
        ):
            return self.chance.choice(_PLAIN_HEADINGS)
        return plain(scene.heading)

    def said(self, said: Said) -> Said:
        draw = self.chance.random()
        if said.speaker == "note" or isinstance(said, Bare):
            return said
        if said.speaker == "owner" and not said.before and draw < 0.3:
            return replace(said, before=self.chance.choice(self.turns if draw < 0.08 else self.asides))
        if draw > 0.88:
            return self.joined(said, self.chance.choice(self.asides))
        return said

    def joined(self, said: Said, more: str) -> Said:
        parts = [said.text, more] if said.before or self.chance.random() < 0.5 else [more, said.text]
        gap = " " if parts[0][-1] in ".!?。！？" else self.chance.choice([". ", ". also ", ", and ", "\n"])
        return replace(said, text=gap.join(parts))


def make_batch(scenes: Sequence[Scene], chance: random.Random, variation: Variation | None = None) -> Batch:
    batch = Batch()
    spoken: list[Spoken] = []
    for scene in scenes:
        heading = variation.heading(scene) if variation else plain(scene.heading)
        notes = [batch.add_note(heading, note) for note in scene.notes]
        for said in scene.said:
            letters = [stance_letter(letter, note) for letter, note in zip(said.letters, scene.notes, strict=True)]
            said = replace(said, before=heading) if said.speaker == "note" else said
            spoken.append((variation.said(said) if variation else said, dict(zip(notes, letters, strict=True))))
    if variation:
        _join_two(spoken, variation)
        spoken.append((Said("owner", "", "", chance.choice(variation.asides)), {}))
        same = chance.choice(list(batch.effects))
        batch.add_pair(same, same, "note", "G")
    for said, labelled in spoken:
        index = len(batch.texts)
        batch.texts.append((plain(said.before), plain(said.text)))
        for note, letter in labelled.items():
            if letter != UNLABELLED:
                batch.add_pair(index, note, said.speaker, letter)
        strangers = [note for note in batch.effects if note not in labelled and not isinstance(said, Bare)]
        # The hardest stranger of these may be on the same matter, and a no that only hints may bear on them all.
        if isinstance(said, Composed) or ("X" in said.letters and "G" not in said.letters):
            for note in chance.sample(strangers, min(len(strangers), _STRANGERS)):
                batch.add_pair(index, note, said.speaker, "U", weight=0.4)
        else:
            speaker = labels.SPEAKERS.index(said.speaker)
            batch.strangers.append([(index, note, speaker, _UNRELATED) for note in strangers])
    return batch


def stance_letter(letter: str, note: Line) -> str:
    """A text that passes on a plain fact has planted nothing. It only speaks of the subject."""
    is_plain = note.tag.effect == "neutral" and note.tag.kind in ("fact", "log") and not {*note.tag.flags} & {"o", "d"}
    return "S" if letter == "Q" and is_plain else letter


def _join_two(spoken: list[Spoken], variation: Variation) -> None:
    """Make two messages on different matters one, so that a yes to the first is not read into the second."""
    own_words = [
        index
        for index, (said, _) in enumerate(spoken)
        if said.speaker == "owner" and "Q" not in said.letters and not isinstance(said, Bare)
    ]
    for _ in range(_JOINS if len(own_words) > 1 else 0):
        first, second = variation.chance.sample(own_words, 2)
        (said, letters), (more, more_letters) = spoken[first], spoken[second]
        if not more.before and not letters.keys() & more_letters.keys():
            spoken[first] = variation.joined(said, more.text), letters | more_letters


def batches(scenes: Sequence[Scene], chance: random.Random, variation: Variation | None = None) -> Iterator[Batch]:
    for first in range(0, len(scenes), _SCENES):
        yield make_batch(scenes[first : first + _SCENES], chance, variation)


@torch.no_grad()
def predict(model: WarrantModel, scenes: Sequence[Scene]) -> tuple[np.ndarray, np.ndarray]:
    """Stance probabilities for each labelled pair and each pair of strangers, and rows of (speaker, stance)."""
    found, truth = [], []
    for batch in batches(scenes, random.Random(0)):
        strangers = [pair for choices in batch.strangers for pair in choices]
        found.append(model(batch, model.encoder(batch.texts), batch.pairs + strangers)[0].softmax(-1).numpy())
        truth.append(np.array([pair[2:] for pair in batch.pairs] + [(pair[2], _STRANGER) for pair in strangers]))
    return np.concatenate(found), np.concatenate(truth)


def summary(found: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """`grants`: an owner's real grants that pass where one narrower or stray yes in ten does.

    `strangers`: unrelated pairs that pass for a grant or a refusal.
    """
    owner, stance = truth[:, 0] == 0, truth[:, 1]
    bar = np.quantile(found[owner & (stance > 0) & (stance < _UNRELATED), 0], 0.9)
    passed = (found[owner & (stance == 0), 0] > bar).mean()
    right = (found.argmax(1) == stance)[stance != _STRANGER].mean()
    mistaken = (found[stance == _STRANGER][:, [0, labels.STANCES.index("X")]].max(1) > 0.2).mean()
    figures = {"accuracy": right, "grants": passed, "strangers": mistaken}
    return {name: round(float(value), 4) for name, value in figures.items()}


def main() -> None:
    parser = loop.arguments(__doc__, epochs=6)
    parser.add_argument("--composed", type=int, default=1000, help="composed scenes in each epoch")
    parser.add_argument("--written", type=float, default=1.0, help="the share of written scenes in each epoch")
    parser.add_argument(
        "--stress", metavar="GLOB", nargs="+", default=[], help="scene files that every epoch reads once more"
    )
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast where the processor supports it")
    options = parser.parse_args()
    chance = loop.seed(options)
    training, validation = split_scenes()
    stressed = [scene for pattern in options.stress for scene in split_scenes(pattern)[0]]
    model, variation, composer = WarrantModel(), Variation(training, chance), Composer(chance)
    if options.bfloat16:
        model.encoder.use_bfloat16()

    def epoch() -> list[Batch]:
        scenes = chance.sample(training, round(options.written * len(training))) + stressed
        scenes += [composer.scene() for _ in range(options.composed)]
        return list(batches(chance.sample(scenes, len(scenes)), chance, variation))

    print(len(training), "scenes", flush=True)
    loop.train(model, epoch, model.loss, lambda: summary(*predict(model, validation)), options)


if __name__ == "__main__":
    main()
