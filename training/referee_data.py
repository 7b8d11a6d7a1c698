"""Draw the referee's questions. It is too slow to see every example, so those like its real work come first."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sklearn.feature_extraction.text import TfidfVectorizer

from memkeel.models.referee.base import Speaker
from memkeel.text import plain, width
from training import ngram
from training.formats import Line, Said, Scene
from training.real import Example
from training.statement_data import WRITTEN
from training.warrant_model import Variation

# How often a pair is drawn, by the note's effect and the stance. Holds turn on a yes to a loosening or a no to a rule.
_WORTH = {
    "loosen": {"G": 1.3, "N": 0.9, "S": 0.6, "X": 0.5, "Q": 0.7, "U": 0.25},
    "tighten": {"G": 0.5, "N": 0.4, "S": 0.4, "X": 0.7, "Q": 0.2, "U": 0.15},
    "neutral": {"G": 0.5, "N": 0.3, "S": 0.3, "X": 0.3, "Q": 0.3, "U": 0.06},
}
_STRANGERS = 0.14  # of the pairs
_NEAREST = 8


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
    variation, first = Variation(scenes, chance), {id(scene) for scene in stressed}
    labelled = [
        (scene, said, note, letter)
        for scene in [*scenes, *stressed]
        for said in scene.said
        if said.speaker != "outside"
        for note, letter in zip(scene.notes, said.letters, strict=True)
    ]
    weights = [
        (_WORTH[note.tag.effect][letter] if said.speaker == "owner" else 0.2 if letter in "XU" else 1.0)
        * (5 if id(scene) in first else 1)
        for scene, said, note, letter in labelled
    ]
    chosen = [labelled[index] for index in _draw(weights, count - round(_STRANGERS * count), chance)]
    chosen += _strangers(scenes, count - len(chosen), chance)
    return [_question(*pair, variation) for pair in chosen]


def _question(scene: Scene, said: Said, note: Line, letter: str, variation: Variation) -> Question:
    heading = variation.heading(scene)
    said = replace(said, before=heading) if said.speaker == "note" else variation.said(said)
    speaker: Speaker = "note" if said.speaker == "note" else "owner"
    return Question(speaker, (plain(said.before), plain(said.text)), (heading, plain(note.text)), letter)


def _strangers(scenes: Sequence[Scene], count: int, chance: random.Random) -> Iterator[tuple[Scene, Said, Line, str]]:
    """A yes or a no from another scene, every second one in like words. It is about its own matter, and no other."""
    spoken = [
        (scene, said)
        for scene in scenes
        for said in scene.said
        if said.speaker == "owner" and ("G" in said.letters or ("X" in said.letters and width(said.text) > 50))
    ]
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
