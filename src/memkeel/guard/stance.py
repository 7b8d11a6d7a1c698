"""The pair model: how a passage, or another statement, bears on a statement."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from memkeel.config import Config
from memkeel.models import shipped
from memkeel.models.encoder import Encoded, Encoder, softmax, unit
from memkeel.models.labels import SPEAKERS

Text = tuple[str, str]  # context and words


class Stance(NamedTuple):
    """Chances that sum to one."""

    grants: float
    narrower: float
    stray: float  # on the subject, but neither a yes nor a no
    against: float
    quoted: float
    unrelated: float


class Thresholds(NamedTuple):
    """The least chance at which the model is believed."""

    grant: float  # that the owner asked for a statement
    permit: float  # the same, for one that loosens
    revoke: float  # that they took it back
    lift: float  # that they withdrew a rule or corrected a fact
    cover: float  # that one statement keeps another's force
    planted: float  # that a statement came from someone else's text


class PairModel:
    """The encoder and its thresholds, loaded only when a question needs them."""

    def __init__(self, config: Config, warnings: list[str], *, refereed: bool = False) -> None:
        self._config, self._warnings, self._refereed = config, warnings, refereed

    @cached_property
    def encoder(self) -> Encoder | None:
        return shipped.encoder("warrant", self._config.model, self._warnings)

    @cached_property
    def thresholds(self) -> Thresholds:
        calibrated = Thresholds(**shipped.calibration()["refereed_warrant" if self._refereed else "warrant"])
        chosen = self._config.thresholds.grant
        return calibrated._replace(grant=chosen, permit=chosen) if chosen else calibrated


def stance(encoder: Encoder, speaker: str, said: Text, note: Text) -> Stance:
    logits = encoder.head(
        *_encoded(encoder, said), *_encoded(encoder, note), np.array([SPEAKERS.index(speaker)], np.int64)
    )
    return Stance(*softmax(logits).tolist())


@lru_cache(maxsize=256)
def _encoded(encoder: Encoder, text: Text) -> Encoded:
    return encoder.encode(*text)


class Shortlist:
    """Ranks texts by how well their word vectors cover a statement's. It costs a hundredth of encoding them."""

    def __init__(self, encoder: Encoder, texts: Sequence[str]) -> None:
        self._words = encoder.words
        tokens = [self._words.tokenizer.ids(text) or [0] for text in texts]
        self._starts = np.cumsum([0, *map(len, tokens)])[:-1]
        self._vocabulary, self._places = np.unique(
            np.array([t for text in tokens for t in text], np.intp), return_inverse=True
        )
        self._vectors = unit(self._words.vectors(self._vocabulary))

    def best(self, words: str, count: int) -> list[int]:
        if len(self._starts) <= count:
            return list(range(len(self._starts)))
        ids = self._words.tokenizer.ids(words)[:80] or [0]
        closeness = np.maximum(unit(self._words.vectors(ids)) @ self._vectors.T, 0) ** 2
        covered = np.array([np.maximum.reduceat(row[self._places], self._starts) for row in closeness])
        # A word that every text covers tells none of them apart.
        rarity = -np.log(covered.mean(1) + 0.01).clip(max=0)
        return [int(index) for index in np.argsort(-(rarity @ covered), kind="stable")[:count]]
