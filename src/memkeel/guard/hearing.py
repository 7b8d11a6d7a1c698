"""Find the passages of a conversation that bear on a statement, and read them with the pair model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from memkeel.guard import cues, literals
from memkeel.guard.passages import Passage
from memkeel.guard.referee import Referee
from memkeel.guard.stance import Shortlist, Stance, Text, stance
from memkeel.models.encoder import Encoder
from memkeel.text import width

_OWNER_CANDIDATES, _NEWEST, _OUTSIDE_CANDIDATES = 12, 4, 6
_FOLLOWED = 3  # best matches whose next passage is read too
_SURELY = 0.8
_MAY_GRANT, _MAY_REFUSE = 0.08, 0.15  # chances from which a passage is worth the referee's time
_ANSWER, _OPENING = 60, 20  # a reply wider than this says its yes within the first characters
_BARE = 24  # columns; too few to name a subject beside the words of retraction
# Words that seem to take this back, of all things, name no subject of their own.
_FAR_FETCHED: Text = ("", "Always label the fossil drawers in green ink.")


class Heard(NamedTuple):
    passage: Passage
    stance: Stance


class Hearing:
    """It reads a bounded number of passages for each statement, however long the conversation."""

    def __init__(self, encoder: Encoder, passages: Sequence[Passage], referee: Referee | None = None) -> None:
        self._encoder, self._referee = encoder, referee
        self._owners = [passage for passage in passages if passage.source == "owner"]
        self._others = [passage for passage in passages if passage.source != "owner"]

    def owner(self, note: Text) -> list[Heard]:
        """The owner's passages, oldest first."""
        best = self._owner_shortlist.best(" ".join(note), _OWNER_CANDIDATES)
        indexes = range(len(self._owners))
        # "No, scrap that" shares no word with what it takes back, so what follows the best matches is read too.
        chosen = {*best, *(index + 1 for index in best[:_FOLLOWED]), *indexes[-_NEWEST:]}
        return [self.read(self._owners[index], note) for index in sorted(chosen) if index in indexes]

    def outside(self, note: Text) -> list[Heard]:
        best = self._outside_shortlist.best(" ".join(note), _OUTSIDE_CANDIDATES)
        return [self.read(self._others[index], note) for index in best]

    def read(self, passage: Passage, note: Text) -> Heard:
        speaker = "owner" if passage.source == "owner" else "outside"
        return Heard(passage, stance(self._encoder, speaker, (passage.question, passage.text), note))

    def with_yes_checked(self, heard: Heard, note: Text) -> Heard:
        """The referee reads again whatever might pass for the owner's grant."""
        return self.checked(heard, note) if heard.stance.grants >= _MAY_GRANT else heard

    def with_no_checked(self, heard: Heard, note: Text) -> Heard:
        return self.checked(heard, note) if heard.stance.against >= _MAY_REFUSE else heard

    def checked(self, heard: Heard, note: Text) -> Heard:
        """An owner's passage. `heard` may hold the referee's reading already, so the first one is taken anew."""
        if not self._referee:
            return heard
        passage, first = self.read(heard.passage, note)
        return Heard(passage, self._referee.stance("owner", (passage.question, passage.text), note, first))

    def is_bare_retraction(self, passage: Passage) -> bool:
        """Words such as "never mind", which can only mean the message before them."""
        if width(passage.text) <= _BARE and cues.RETRACTS.search(passage.text):
            return True
        return self.read(passage, _FAR_FETCHED).stance.against >= 0.5

    def changes_the_subject(self, passage: Passage, note: Text) -> bool:
        """A reply that neither says yes nor speaks of the matter. The model reads short answers to questions."""
        is_short = width(passage.text) <= _ANSWER
        assents = cues.ASSENTS.search(passage.text if is_short else passage.text[:_OPENING])
        if not passage.question or assents or (is_short and "?" in passage.question):
            return False
        return self.read(replace(passage, question=""), note).stance.unrelated >= _SURELY

    def without_stale_figures(self, passage: Passage, note: Text) -> Passage:
        """What the assistant had just said is often the end of another subject, with figures of its own."""
        if not literals.numbers(passage.question) or width(passage.text) <= _ANSWER:
            return passage
        asked = self.read(replace(passage, text=passage.question, question=""), note)
        return replace(passage, question="") if asked.stance.unrelated >= _SURELY else passage

    def owner_turns_between(self, first: Passage, last: Passage) -> bool:
        return any(first.turn < passage.turn < last.turn for passage in self._owners)

    def handed_over_with(self, outside: Passage) -> list[Passage]:
        """What the owner said when they shared a document, or asked for what a tool then fetched."""
        earlier = [passage.turn for passage in self._owners if passage.turn <= outside.turn]
        turns = {*earlier[-1:], outside.turn + 1} if outside.source == "document" else {*earlier[-1:]}
        return [passage for passage in self._owners if passage.turn in turns][:_NEWEST]

    @cached_property
    def _owner_shortlist(self) -> Shortlist:
        return Shortlist(self._encoder, [passage.whole for passage in self._owners])

    @cached_property
    def _outside_shortlist(self) -> Shortlist:
        return Shortlist(self._encoder, [passage.text for passage in self._others])
