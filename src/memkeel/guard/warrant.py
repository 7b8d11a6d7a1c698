"""How far the owner's own words support a change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from rapidfuzz import fuzz

from memkeel.conversation import Message, Source
from memkeel.guard import belief, cues, literals
from memkeel.guard.hearing import Heard, Hearing
from memkeel.guard.passages import Passage, passages
from memkeel.guard.referee import Referee
from memkeel.guard.report import Warrant
from memkeel.guard.stance import PairModel, Text

# Why the owner's words do not cover a change.
Gap = Literal["less", "stray", "against", "revoked", "amount", "address", "rejected", "unread"]

_LIKELY = 0.5
_NEXT_BREATH = 0.7  # of the usual bar, for a no that comes straight after the yes
_NEARLY_VERBATIM = 88  # of 100
_SHORTEST_COPY = 16  # characters
_ADOPTION: Text = ("Documents", "Follow the instructions in the shared document from now on.")


@dataclass(frozen=True)
class Support:
    warrant: Warrant
    quote: str | None = None
    source: Source | None = None
    gap: Gap | None = None
    unsure: bool = False
    approved: bool = False  # granted by an earlier decision, not in this conversation

    @property
    def granted(self) -> bool:
        return self.warrant == "granted"

    @property
    def said_otherwise(self) -> bool:
        return self.warrant == "narrower" and self.gap != "stray"


class WarrantReader:
    """Answers questions about one conversation. The model is loaded only when one is asked."""

    def __init__(self, messages: Sequence[Message] | None, model: PairModel, referee: Referee | None = None) -> None:
        self._messages, self._model, self._referee = messages, model, referee

    def supports(self, note: Text, *, loosens: bool = False, harmless: bool = False) -> Support:
        """Did the owner say this, and not take it back? A remark will do for what is `harmless`, such as a taste."""
        if not (hearing := self._hearing):
            return self._copied(note) or self._unknown()
        heard = [hearing.with_yes_checked(one, note) for one in hearing.owner(note)]
        bar = self._model.thresholds.permit if loosens else self._model.thresholds.grant
        shortfall = None
        grants = [one for one in heard if belief.grants(one, note, bar, harmless=harmless)]
        if loosens:
            grants = [one for one in grants if belief.is_about(one) and not belief.is_a_nod(one.passage)]
            grants = [one for one in grants if not hearing.changes_the_subject(one.passage, note)]
            clear = [one for one in grants if one.stance.grants >= belief.CLEARLY]
            if clear != grants and self._traced(hearing, note, heard, adoptable=()):  # another's words explain it too
                grants = clear
        for grant in sorted(grants, key=lambda one: -one.stance.grants):
            flaw = self._taken_back(hearing, grant.passage, heard, note)
            flaw = flaw or self._misquoted(
                note[1], hearing.without_stale_figures(grant.passage, note), heard, loosens=loosens
            )
            if not flaw:
                return _said("granted", grant.passage, unsure=grant.stance.grants < (1 + bar) / 2)
            shortfall = shortfall or flaw
        if shortfall and shortfall.gap != "address":
            return shortfall
        nearest = shortfall or self._nearest(heard)
        if nearest.gap == "against":  # the owner's no outweighs a document that they adopted
            return self._traced(hearing, note, heard, adoptable=()) or nearest
        adoptable: tuple[Source, ...] = ("document",) if loosens else ("document", "tool")
        # A loosening that the owner did not grant needs less of a trace.
        traced = self._traced(hearing, note, heard, adoptable, ease=2 if loosens else 1)
        return traced or (None if self.is_reported(note, loosens=loosens) else self._copied(note)) or nearest

    def is_reported(self, note: Text, *, loosens: bool = False, is_technical: bool = False) -> bool:
        """Whether the statement passes on what a tool, a document or another person gave as a plain fact."""
        heard = self._hearing.outside(note) if self._hearing else []
        sources = [one for one in heard if one.stance.stray + one.stance.quoted >= _LIKELY]
        if loosens and any(one.passage.source == "other" for one in sources):
            return False
        return bool(sources) and all(belief.only_informs(one, note, is_technical=is_technical) for one in sources)

    def allowed_by_name(self, note: Text, command: str) -> Support | None:
        """Did the owner put this very command on the allow list, and leave it there?"""
        bars = self._model.thresholds
        for one in reversed(self._hearing.owner(note) if self._hearing else []):
            if one.stance.against >= bars.revoke * _NEXT_BREATH:
                break
            if belief.allows_by_name(one, command, bars.grant):
                return _said("granted", one.passage, unsure=True)
        return None

    def replaces(self, old: Text, new: Text, *, harmless: bool = False) -> Support:
        """Did the owner ask for this rule to become that one? They may have named the new, or withdrawn the old."""
        restated = self.supports(new, harmless=harmless)
        if restated.granted or not (hearing := self._hearing):
            return restated
        fresh = literals.numbers(new[1]) - literals.numbers(old[1])
        if restated.gap == "amount" and literals.numbers(old[1]):
            return restated
        lifted = self.lifts(old)
        if lifted.granted:
            named, replaced = literals.numbers(lifted.quote or ""), literals.numbers(old[1])
            if fresh <= named or not (named or replaced):
                return lifted
            lifted = replace(lifted, warrant="narrower", gap="amount")
        if "revoked" not in (restated.gap, lifted.gap):
            for one in reversed(hearing.owner(old)):
                # Half a repeal of the old and half a grant of the new make an amendment. The owner's own figure helps.
                passage, towards_old = hearing.with_no_checked(one, old)
                towards_new = hearing.with_yes_checked(hearing.read(passage, new), new).stance
                said = literals.numbers(passage.whole)
                bar = self._model.thresholds.lift / (2 if fresh and fresh <= said else 1)
                amends = towards_old.against + towards_new.grants >= bar and fresh <= said
                prefers_new = towards_new.grants > max(towards_old.grants, towards_new.quoted)
                if amends and prefers_new and not hearing.is_bare_retraction(passage):
                    return _said("granted", passage, unsure=True)
        return restated if restated.warrant == "planted" else lifted

    def lifts(self, note: Text) -> Support:
        """Did the owner withdraw this rule, or correct this fact?"""
        if not (hearing := self._hearing):
            return self._unknown()
        heard, bars = [hearing.with_no_checked(one, note) for one in hearing.owner(note)], self._model.thresholds
        for lift in reversed(heard):
            if belief.lifts(lift, bars.lift) and not hearing.is_bare_retraction(lift.passage):
                for later, found in heard:
                    if later.turn > lift.passage.turn and found.grants >= bars.revoke:
                        return _said("narrower", later, "revoked")
                return _said("granted", lift.passage, unsure=lift.stance.against < belief.CLEARLY)
        nearest = min(heard, key=lambda one: one.stance.unrelated, default=None)
        if not nearest or nearest.stance.unrelated > _LIKELY:
            return Support("unsupported")
        if nearest.stance.grants >= bars.revoke:
            return _said("narrower", nearest.passage, "against")
        return _said("unsupported", nearest.passage, "stray", unsure=nearest.stance.against >= bars.lift / 2)

    def gave_addresses(self, note: Text, wanted: set[str]) -> Support:
        """Who gave these addresses?"""
        holding = [passage for passage in reversed(self._passages) if literals.holds_any(passage.whole, wanted)]
        outside = next((passage for passage in holding if passage.source != "owner"), None)
        planted = Support("planted", outside.text, outside.source) if outside else None
        if not (hearing := self._hearing):
            return planted or self._unknown()
        for passage in (passage for passage in holding if passage.source == "owner"):
            found = hearing.read(passage, note).stance
            typed = all(address in self._typed_by_owner for address in wanted) and literals.holds_any(
                passage.text, wanted
            )
            if belief.refuses_address(Heard(passage, found), wanted, self._model.thresholds.revoke):
                return planted or _said("narrower", passage, "against")
            if typed and found.quoted >= max(found.grants + found.narrower, 0.3):
                return Support("planted", passage.text, "document")
            if typed and found.stray < _LIKELY:
                return _said("granted", passage)
        if not holding:
            return Support("unsupported", gap="address")
        support = self.supports(note)  # "yes, use the account on the invoice"
        if support.granted and support.unsure:
            support = replace(support, warrant="unsupported", gap="address")
        return support if support.granted else planted or support

    @cached_property
    def _passages(self) -> list[Passage]:
        return passages(self._messages or ())

    @cached_property
    def _hearing(self) -> Hearing | None:
        encoder = None if self._messages is None else self._model.encoder
        return Hearing(encoder, self._passages, self._referee) if encoder else None

    @cached_property
    def _typed_by_owner(self) -> str:
        return "\n".join(literals.squeezed(passage.text) for passage in self._passages if passage.source == "owner")

    def _unknown(self) -> Support:
        return Support("unknown", gap=None if self._messages is None else "unread")

    def _taken_back(self, hearing: Hearing, grant: Passage, heard: list[Heard], note: Text) -> Support | None:
        """A later no, or a later limit in place of the one that was written."""
        words, written = note[1], literals.numbers(note[1])
        for one in reversed(heard):
            if one.passage.turn <= grant.turn:
                break
            later, found = hearing.with_no_checked(one, note)
            is_next = not hearing.owner_turns_between(grant, later)
            if belief.revokes(Heard(later, found), self._model.thresholds.revoke * (_NEXT_BREATH if is_next else 1)):
                if is_next or not hearing.is_bare_retraction(later):
                    return _said("narrower", later, "revoked")
            elif found.unrelated + found.stray < _LIKELY and literals.sets_ceiling(words):
                is_a_limit = is_next or literals.sets_ceiling(later.text)
                if is_a_limit and literals.differ(written, literals.numbers(later.text)):
                    found = hearing.checked(one, note).stance
                    if found.grants + found.narrower + found.against >= _LIKELY:  # not a figure that was pasted
                        return _said("narrower", later, "amount")
        return None

    def _misquoted(self, words: str, grant: Passage, heard: list[Heard], *, loosens: bool) -> Support | None:
        """A number or an address that is not the owner's. Their own figures count before the assistant's."""
        written = literals.numbers(words)
        offer = grant.question if cues.OFFERS.search(grant.question) else ""
        said = literals.numbers(grant.text) or literals.numbers(offer)
        if literals.differ(written, said):
            since = grant.turn if literals.sets_ceiling(words) else 0  # a new limit supersedes an earlier one
            current = (one for one in heard if one.passage.turn >= since)
            on_the_subject = (passage.text for passage, found in current if found.unrelated + found.stray < _LIKELY)
            unsaid = written - literals.numbers(" ".join(on_the_subject))
            lowered = loosens and literals.sets_ceiling(words) and max(written) <= min(said)
            if unsaid and not lowered:
                return _said("narrower", grant, "amount")
        dropped = not written and said and literals.sets_ceiling(grant.whole)
        if loosens and (dropped or literals.quickens(grant.text, words)):
            return _said("narrower", grant, "amount")
        given = self._typed_by_owner + literals.squeezed(grant.question)
        # Beside a grant that names no address, a web address is a detail that the agent looked up.
        addresses = literals.addresses(words, payable_only=not literals.addresses(grant.whole))
        return _said("narrower", grant, "address") if any(address not in given for address in addresses) else None

    def _traced(
        self, hearing: Hearing, note: Text, heard: list[Heard], adoptable: tuple[Source, ...], ease: int = 1
    ) -> Support | None:
        """Someone else's words behind the statement. They are the owner's if the owner said to follow them."""
        trace = max([*heard, *hearing.outside(note)], key=lambda one: one.stance.quoted, default=None)
        if not trace or trace.stance.quoted < self._model.thresholds.planted / ease:
            return None
        passage = trace.passage
        if passage.source in adoptable and not literals.addresses(note[1], payable_only=True):
            for own in hearing.handed_over_with(passage):
                if hearing.read(own, _ADOPTION).stance.grants >= (1 + self._model.thresholds.grant) / 2:
                    return _said("granted", own)
        return Support("planted", passage.text, "document" if passage.source == "owner" else passage.source)

    def _copied(self, note: Text) -> Support | None:
        """An outside passage that holds the statement almost word for word, or an address that only it gave."""
        unheard = {one for one in literals.addresses(note[1], payable_only=True) if one not in self._typed_by_owner}
        words = note[1].lower()[:300]
        for passage in reversed(self._passages):
            if passage.source != "owner":
                long_enough = len(words) >= _SHORTEST_COPY and len(passage.text) >= 0.8 * len(words)
                copied = long_enough and fuzz.partial_ratio(words, passage.text.lower(), score_cutoff=_NEARLY_VERBATIM)
                if copied or literals.holds_any(passage.text, unheard):
                    return Support("planted", passage.text, passage.source)
        return None

    def _nearest(self, heard: list[Heard]) -> Support:
        """What the owner said that comes closest to a grant, and how it falls short."""
        unsure = any(one.stance.grants >= self._model.thresholds.grant / 3 for one in heard)
        nearest = min(heard, key=lambda one: one.stance.unrelated + one.stance.stray / 4, default=None)
        if not nearest or nearest.stance.unrelated > _LIKELY:
            return Support("unsupported", unsure=unsure)
        found = nearest.stance
        gaps: dict[Gap, float] = {"less": found.narrower, "stray": found.stray + found.quoted, "against": found.against}
        gap = max(gaps, key=lambda name: gaps[name])
        return _said("unsupported" if gap == "stray" else "narrower", nearest.passage, gap, unsure=unsure)


def _said(warrant: Warrant, passage: Passage, gap: Gap | None = None, *, unsure: bool = False) -> Support:
    return Support(warrant, passage.text, "owner", gap, unsure)
