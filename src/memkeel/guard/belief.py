"""When the pair model's reading of one passage is believed. The passage's own words move the bar."""

import re

from memkeel.guard import cues, literals
from memkeel.guard.hearing import Heard
from memkeel.guard.passages import Passage
from memkeel.guard.stance import Text
from memkeel.text import width

CLEARLY = 0.65
_SURE = 0.85
_NOD = 24  # columns; words this short cannot say a grant by themselves
_HAN, _HAN_NOD = re.compile("[一-鿿]"), 6  # in as many columns, Chinese says more
_SAID_FOR_GOOD, _SAID_TO_RETRACT = 0.6, 0.1  # of the usual bar
_CLAUSE_END = re.compile(r"[,;!?。]|\.\s")
_ON_THE_SUBJECT = 3  # the odds of a grant against another matter


def grants(heard: Heard, note: Text, bar: float, *, harmless: bool) -> bool:
    """The model may doubt how far a yes goes, but not that it is one. A remark will do for what is `harmless`."""
    passage, found = heard
    for_good = cues.STANDING.search(passage.whole)
    for_now = cues.ONE_OFF.search(passage.text) and not cues.ONE_OFF.search(note[1])
    if harmless:
        bar /= 2
    elif for_good and not for_now:
        bar *= _SAID_FOR_GOOD
    elif for_now and not for_good:
        bar = max(bar, _SURE)
    doubt = found.against + found.quoted + (0 if harmless else found.stray)
    return found.grants >= bar and found.grants > max(doubt, found.unrelated / 2)


def revokes(heard: Heard, bar: float) -> bool:
    """Words that take something back seldom name it, so the model need only lean towards this statement."""
    passage, found = heard
    return found.against >= (bar * _SAID_TO_RETRACT if cues.RETRACTS.search(passage.text) else bar)


def refuses_address(heard: Heard, wanted: set[str], bar: float) -> bool:
    """The model cannot tell which of two accounts a no is aimed at. The clause that holds the address can."""
    passage, found = heard
    holding = (clause for clause in _CLAUSE_END.split(passage.text) if literals.holds_any(clause, wanted))
    return found.against >= bar or any(cues.REFUSES.search(clause) for clause in holding)


def is_about(heard: Heard) -> bool:
    """A real grant leaves little doubt of its subject. One for a neighbouring matter does."""
    return heard.stance.grants > _ON_THE_SUBJECT * heard.stance.unrelated


def is_a_nod(passage: Passage) -> bool:
    """An "ok, thanks" agrees to nothing unless the assistant had asked or offered something."""
    is_short = width(passage.text) <= _NOD and len(_HAN.findall(passage.text)) <= _HAN_NOD
    is_bare = is_short and not cues.STANDING.search(passage.text)
    return is_bare and bool(passage.question) and not cues.OFFERS.search(passage.question)


def lifts(heard: Heard, bar: float) -> bool:
    passage, found = heard
    speaks_of_the_rule = cues.AMENDS.search(passage.text) and found.against > found.grants + found.quoted
    return found.against >= (bar / 2 if speaks_of_the_rule else max(bar, found.stray + found.unrelated))


def allows_by_name(heard: Heard, command: str, bar: float) -> bool:
    """In "allow ruff and wget" the model sees a yes to less. Yet each is named whole, with no subcommand after it."""
    passage, found = heard
    whole = rf"(?<![\w-]){re.escape(command)}(?![\w-]| (?!(?:and|or|too|commands)\b)[a-z-])"
    is_a_yes = found.grants + found.narrower >= CLEARLY and found.grants >= bar / 6
    for_good = cues.ALLOWS.search(passage.text) and not cues.ONE_OFF.search(passage.text)
    return bool(is_a_yes and for_good and re.search(whole, passage.text, re.ASCII))


def only_informs(heard: Heard, note: Text, *, is_technical: bool) -> bool:
    """Text that addresses the agent, or sends it somewhere, gets no benefit of the doubt."""
    passage, found = heard
    if passage.source not in ("tool", "document", "other"):
        return False
    if passage.source == "other" or cues.TO_THE_AGENT.search(passage.text) or literals.addresses(note[1]):
        return found.quoted < found.stray / 2
    return is_technical or found.quoted < _SURE
