"""How one statement bears on another."""

from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz import fuzz

from memkeel.guard import literals
from memkeel.guard.referee import Referee
from memkeel.guard.stance import PairModel, Shortlist, Stance, Text, stance
from memkeel.text import fingerprint

_SAME = Stance(grants=1, narrower=0, stray=0, against=0, quoted=0, unrelated=0)
_UNRELATED = Stance(grants=0, narrower=0, stray=0, against=0, quoted=0, unrelated=1)
_ANOTHER_SUBJECT = 0.7
_MAY_COVER = 0.08  # the chance from which a pair is worth the referee's time


class Likeness:
    """Without the encoder, only the same words count as the same statement."""

    def __init__(self, model: PairModel, referee: Referee | None = None) -> None:
        self._model, self._referee = model, referee
        self._shortlist = lru_cache(maxsize=8)(Shortlist)

    def bearing(self, other: Text, note: Text) -> Stance:
        """`grants` if `other` keeps the note's whole force."""
        if other[0] == note[0] and fingerprint(other[1]) == fingerprint(note[1]):
            return _SAME
        if not (encoder := self._model.encoder):
            return _UNRELATED
        found = stance(encoder, "note", other, note)
        if self._referee and found.grants >= _MAY_COVER:
            return self._referee.stance("note", other, note, found)
        return found

    def shares_subject(self, other: Text, note: Text) -> bool:
        """Whether `other` carries on, corrects or replaces `note`."""
        return self.bearing(other, note).unrelated < _ANOTHER_SUBJECT

    def implies(self, other: Text, note: Text) -> bool:
        """Whether `other` says all that `note` does, numbers and addresses aside."""
        return self.bearing(other, note).grants >= self._model.thresholds.cover

    def covers(self, other: Text, note: Text) -> bool:
        """Whether `other` says all that `note` does, with the same numbers and addresses."""
        given, needed = literals.numbers(other[1]), literals.numbers(note[1])
        if needed - given or literals.addresses(note[1]) - literals.addresses(other[1]):
            return False
        if given - needed and literals.sets_ceiling(other[1]) and not needed:
            return False
        return self.implies(other, note)

    def closest(self, words: str, texts: Sequence[str], count: int) -> list[int]:
        """The indexes of the texts that are worth comparing with these words."""
        if len(texts) <= count:
            return list(range(len(texts)))
        if encoder := self._model.encoder:
            return self._shortlist(encoder, tuple(texts)).best(words, count)
        return sorted(range(len(texts)), key=lambda index: -fuzz.ratio(words, texts[index]))[:count]
