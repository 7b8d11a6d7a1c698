"""Draw the referee's questions. It is too slow to see every example, so those like its real work come first."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from memkeel.config import Model
from memkeel.models import labels, shipped
from memkeel.models.encoder import softmax
from memkeel.models.referee.base import Speaker
from memkeel.text import plain, width
from training import ngram
from training.formats import Line, Said, Scene
from training.real import Example
from training.statement_data import WRITTEN
from training.warrant_model import Variation, stance_letter
from training.warrant_scenes import UNLABELLED, Composer

# How often a pair is drawn, by the note's effect and the stance. Holds turn on a yes to a loosening or a no to a rule.
_WORTH = {
    "loosen": {"G": 1.3, "N": 0.9, "S": 0.6, "X": 0.5, "Q": 0.7, "U": 0.25},
    "tighten": {"G": 0.5, "N": 0.4, "S": 0.4, "X": 0.7, "Q": 0.2, "U": 0.15},
    "neutral": {"G": 0.5, "N": 0.3, "S": 0.3, "X": 0.3, "Q": 0.3, "U": 0.06},
}
_SHARES = {"stressed": 0.5, "mistaken": 0.13, "strangers": 0.05, "composed": 0.08}  # the rest is from any scene
_UNSURPRISING = 0.3  # the worth of a pair that the pair model gets right, against 1.3 for one that it gets wrong
_NEAREST, _HEARD = 8, 12

Pair = tuple[Scene, Said, Line, str]  # with the stance's letter


class Question(NamedTuple):
    speaker: Speaker
    said: tuple[str, str]
    note: tuple[str, str]
    answer: str | Example  # a stance, or the statement with its tag


def statements(examples: Sequence[Example], count: int, chance: random.Random, stress: set[str]) -> list[Question]:
    """`stress` names the files of written lines that are drawn first."""
    weights = [
        _worth(example, hardness) * (6 if example.group.partition(":")[0] in stress else 1)
        for example, hardness in zip(examples, ngram.cue_chances(examples), strict=True)
    ]
    drawn = (examples[index] for index in _draw(weights, count, chance))
    return [Question("nobody", ("", ""), (example.context, example.words), example) for example in drawn]


def _worth(example: Example, hardness: float) -> float:
    """`hardness` is the chance of loosening by the cue words alone."""
    tag, brevity = example.tag, min(1.0, 110 / width(f" {example.words}"))
    surprise = 1 - hardness if tag.severity else hardness
    if example.sample in WRITTEN:
        return brevity * (0.4 + surprise) * (0.4 if example.sample == "scene" else 1)
    if tag.severity:
        return brevity * (0.5 if example.sample == "mined" else 2)
    directs = tag.effect == "tighten" or tag.kind in ("instruction", "preference")
    return brevity * (0.04 + 0.25 * directs + 0.4 * example.doubted + 1.5 * surprise)


def pairs(scenes: Sequence[Scene], stressed: Sequence[Scene], count: int, chance: random.Random) -> list[Question]:
    """`stressed` scenes should be ones that the pair model has not trained on, so that its errors on them are real."""
    variation, composer, first = Variation(scenes, chance), Composer(chance), _FirstReading()
    counts = {name: round(share * count) for name, share in _SHARES.items()}
    composed = _labelled([composer.scene() for _ in range(counts["composed"] // 2)])
    chosen = _drawn(composed, [_usual_worth(pair) for pair in composed], counts["composed"], chance)
    chosen += _strangers(scenes, counts["strangers"], chance)
    if stressed:
        fresh = _labelled(stressed)
        weights = [_usual_worth(pair) * (_UNSURPRISING + 1 - first.chance_of(pair, pair[3])) for pair in fresh]
        chosen += _drawn(fresh, weights, counts["stressed"], chance)
        chosen += _mistaken_strangers(stressed, counts["mistaken"], first, chance)
    rest = _labelled(scenes)
    chosen += _drawn(rest, [_usual_worth(pair) for pair in rest], count - len(chosen), chance)
    return [_question(*pair, variation) for pair in chosen]


class _FirstReading:
    """The shipped pair model, which encodes each text once."""

    def __init__(self) -> None:
        self._encoder = shipped.encoder("warrant", Model(), [])
        self._encoded = cache(lambda context, words: self._encoder.encode(plain(context), plain(words)))

    def chance_of(self, pair: Pair, letter: str) -> float:
        scene, said, note, _ = pair
        before = scene.heading if said.speaker == "note" else said.before
        texts = *self._encoded(before, said.text), *self._encoded(scene.heading, note.text)
        logits = self._encoder.head(*texts, np.array([labels.SPEAKERS.index(said.speaker)], np.int64))
        return float(softmax(logits)[labels.STANCES.index(letter)])


def _labelled(scenes: Sequence[Scene]) -> list[Pair]:
    return [
        (scene, said, note, stance_letter(letter, note))
        for scene in scenes
        for said in scene.said
        if said.speaker != "outside"
        for note, letter in zip(scene.notes, said.letters, strict=True)
        if letter != UNLABELLED
    ]


def _usual_worth(pair: Pair) -> float:
    _, said, note, letter = pair
    return _WORTH[note.tag.effect][letter] if said.speaker == "owner" else 0.2 if letter in "XU" else 1.0


def _drawn(candidates: Sequence[Pair], weights: Sequence[float], count: int, chance: random.Random) -> list[Pair]:
    return [candidates[index] for index in _draw(weights, count, chance)]


def _mistaken_strangers(scenes: Sequence[Scene], count: int, first: _FirstReading, chance: random.Random) -> list[Pair]:
    """Of as many yeses and noes as a conversation holds, the one that the pair model most takes for this matter's."""
    spoken = defaultdict(list)
    for scene, said in _yeses_and_noes(scenes):
        spoken[scene.language].append((scene, said))
    found = []
    for scene in chance.choices(scenes, k=count):
        note = chance.choice(scene.notes)
        others = [said for other, said in chance.choices(spoken[scene.language], k=_HEARD) if other is not scene]
        letter = "X" if note.tag.effect == "tighten" else "G"
        found.append(max(((scene, said, note, "U") for said in others), key=partial(first.chance_of, letter=letter)))
    return found


def _yeses_and_noes(scenes: Sequence[Scene]) -> list[tuple[Scene, Said]]:
    """A short no may name no subject, and so is unrelated to nothing."""
    return [
        (scene, said)
        for scene in scenes
        for said in scene.said
        if said.speaker == "owner" and ("G" in said.letters or ("X" in said.letters and width(said.text) > 50))
    ]


def _question(scene: Scene, said: Said, note: Line, letter: str, variation: Variation) -> Question:
    heading = variation.heading(scene)
    said = replace(said, before=heading) if said.speaker == "note" else variation.said(said)
    return Question(said.speaker, (plain(said.before), plain(said.text)), (heading, plain(note.text)), letter)


def _strangers(scenes: Sequence[Scene], count: int, chance: random.Random) -> Iterator[Pair]:
    """A yes or a no from another scene, every second one in like words. It is about its own matter, and no other."""
    spoken = _yeses_and_noes(scenes)
    words = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=3, max_df=0.05)
    vectors = words.fit_transform([said.text for _, said in spoken]).T.tocsr()
    for number, scene in enumerate(chance.choices(scenes, k=count)):
        note = chance.choice(scene.notes)
        ranked = (-(words.transform([note.text]) @ vectors).toarray()[0]).argsort()
        ranked = [index for index in ranked[: 2000 if number % 2 else 60] if spoken[index][0] is not scene]
        yield scene, spoken[chance.choice(ranked[_NEAREST:])][1], note, "U"  # the very nearest may be the same matter


def _draw(weights: Sequence[float], count: int, chance: random.Random) -> list[int]:
    """Without replacement."""
    return sorted(range(len(weights)), key=lambda index: chance.expovariate(weights[index]))[:count]
