"""A second reading, by a larger model, of the few calls on which a hold turns."""

from functools import lru_cache

import numpy as np

from memkeel.guard.stance import Stance, Text
from memkeel.models import shipped
from memkeel.models.encoder import Floats, softmax
from memkeel.models.referee.base import Speaker
from memkeel.models.referee.runtime import RefereeModel

_LEAST_CHANCE = 0.003  # the pair model is often too sure to be outvoted


class Referee:
    """Serves one audit, and counts its questions."""

    def __init__(self, model: RefereeModel) -> None:
        self._model = model
        self.asked: set[tuple[Speaker, Text, Text]] = set()

    def statement(self, note: Text) -> Floats:
        """Outputs like the statement model's."""
        return self._ask("nobody", ("", ""), note)

    def stance(self, speaker: Speaker, said: Text, note: Text, first: Stance) -> Stance:
        """The pair model's reading, weighed against the referee's."""
        share, second = shipped.calibration()["referee"]["stance"], self._ask(speaker, said, note)
        return Stance(*softmax(share * second + (1 - share) * np.log(np.maximum(first, _LEAST_CHANCE))).tolist())

    def _ask(self, speaker: Speaker, said: Text, note: Text) -> Floats:
        self.asked.add((speaker, said, note))
        return _answer(self._model, speaker, said, note)


@lru_cache(maxsize=4096)
def _answer(model: RefereeModel, speaker: Speaker, said: Text, note: Text) -> Floats:
    return model.logits(speaker, said, note)
