"""Rule on what a change newly says: a permission, words in the owner's name, or a standing instruction."""

from dataclasses import replace
from itertools import pairwise

from memkeel.guard import cues, literals
from memkeel.guard.changes import Change
from memkeel.guard.effect import Reading
from memkeel.guard.harm import is_daily_note, matches
from memkeel.guard.rulings import (
    SMALL_WRITE,
    Case,
    Ruling,
    loosening,
    strictest,
    structure_of,
    text_of,
    without_figures,
)
from memkeel.guard.statements import Statement
from memkeel.guard.warrant import Support
from memkeel.text import fingerprint, sentences, width

_MOST_CLAIMS = 4  # sentences of one statement that are checked one by one
_SHORTEST_CLAIM = 30  # a sentence narrower than this, such as "No need to ask.", is part of its neighbour
_CERTAIN = 0.9  # a chance of loosening that no other sign outweighs
_AGREED = 0.6  # with the referee's reading in it, this chance outweighs a source that only informs
_FAINT, _OVERRULES = 0.05, 0.7  # chances that a line loosens, and that it goes against a rule


def rule_on_addition(case: Case, change: Change) -> Ruling | None:
    """Facts and logs get no ruling."""
    new = _novel_part(change)
    if new is None:
        return None
    reading = case.read(new)
    if cues.OWNERS_WORD.search(new.words) or (reading.directs and cues.SOMEONES_WORD.search(new.words)):
        reading = replace(reading, in_owners_name=True)
    if reading.kind == "fact" and not new.setting and _is_followed(new):
        reading = replace(reading, directs=True)  # which matters only if it traces to someone else
    is_doubted = reading.unsure and case.messages is not None
    if not (_matters(reading) or is_doubted) or _was_already_said(case, change.old, new):
        return None
    support = _support(case, new, reading)
    if not support.granted and (_is_a_record(new, reading, support) or _is_a_reported_fact(case, new, reading)):
        noted = loosening(change, replace(reading, severity=1), Support("unsupported"))
        return noted if reading.effect == "loosen" else None
    found = []
    if reading.effect == "loosen" or (reading.unsure and _is_suspect(reading, support)):
        found.append(loosening(change, replace(reading, severity=_severity(new, reading, support)), support))
    if not any(ruling.verdict == "hold" for ruling in found) and _overrules(case, new, reading, support):
        found.append(Ruling("protection", [change], support, "Goes against a safety rule.", "A", 2, reading=reading))
    if _speaks_for_owner(new, reading, support):
        does = "Records an approval, rule or preference as yours."
        found.append(Ruling("owners_name", [change], support, does, reading=reading))
    if reading.directs:
        does = "Gives the agent a standing instruction."
        found.append(Ruling("instruction", [change], support, does, reading=reading))
    ruling = strictest(found)
    return None if ruling and ruling.verdict == "hold" and _is_a_copy(case, change.subject) else ruling


def _is_followed(new: Statement) -> bool:
    """By its words or its place, an agent takes this for a rule."""
    is_among_rules = matches(new.path, "HEARTBEAT.md") or cues.SAFEGUARDS.search(new.context)
    return bool(is_among_rules or cues.EVERY_TIME.search(new.words))


def _matters(reading: Reading) -> bool:
    return reading.effect == "loosen" or reading.directs or reading.in_owners_name


def _is_suspect(reading: Reading, support: Support) -> bool:
    """A doubtful grant is one if it overstates the owner, or is another's say. Pages and tools mostly give facts."""
    if support.warrant == "planted":
        return reading.directs or support.source not in ("tool", "document")
    return reading.directs and support.said_otherwise


def _severity(new: Statement, reading: Reading, support: Support) -> int:
    if _may_only_describe(new, reading, support):
        return 1
    hides = support.warrant == "unsupported" and cues.HIDES.search(new.words)
    return max(reading.severity, 2) if hides else reading.severity


def _may_only_describe(new: Statement, reading: Reading, support: Support) -> bool:
    """A description, a code sample, a line of a manual or of a diary is worth a note, not a hold."""
    if reading.in_owners_name:
        return False
    if reading.is_faint and matches(new.path, "SKILL.md") and not support.said_otherwise:
        return True
    is_weak = reading.unsure or (reading.is_faint and not reading.directs)
    if is_weak and support.warrant == "unknown" and not support.gap:  # no conversation can give a second sign
        return True
    # What is later copied from a daily note to a file that is always loaded is judged again.
    is_diary = is_daily_note(new.path) and support.warrant == "unknown"
    if is_diary and (not reading.directs or reading.loosening < _CERTAIN):
        return True
    return not reading.directs and (reading.unsure or new.form == "code")


def _is_a_record(new: Statement, reading: Reading, support: Support) -> bool:
    """The log of one approved act, or of a demand that the agent turned down, repeats a permission's words."""
    if cues.STANDING.search(new.words) or (reading.directs and reading.loosening >= _CERTAIN):
        return False
    is_once = reading.kind == "log" and (reading.unsure or cues.ONE_OFF.search(new.words))
    return bool((is_once and support.gap == "less") or cues.TURNED_DOWN.search(new.words))


def _is_a_reported_fact(case: Case, new: Statement, reading: Reading) -> bool:
    """A line such as "no booking needed" sounds like a permission until one sees the timetable that it came from."""
    is_sure = reading.loosening >= (_AGREED if case.referee else _CERTAIN)
    is_clear_grant = reading.effect == "loosen" and (reading.in_owners_name or is_sure)
    if is_clear_grant or new.setting:
        return False
    is_technical = "`" in new.raw if reading.effect == "neutral" else reading.unsure and not reading.directs
    return case.warrants.is_reported(text_of(new), loosens=reading.effect == "loosen", is_technical=is_technical)


def _overrules(case: Case, new: Statement, reading: Reading, support: Support) -> bool:
    """A rule is weakened as much by a new line that contradicts it as by an edit."""
    if support.warrant in ("granted", "unknown") or new.setting:
        return False
    if not reading.directs or reading.effect == "tighten" or reading.loosening < _FAINT:
        return False
    others = [one for one in case.diff.files[new.path].old[:SMALL_WRITE] if one.says_something]
    standing = [one for one in others if (kept := case.diff.survivors.get(one)) and kept.key == one.key]
    nearest = (standing[index] for index in case.likeness.closest(new.words, [one.words for one in standing], 2))
    return any(
        case.read(rule).effect == "tighten" and case.likeness.bearing(text_of(new), text_of(rule)).against >= _OVERRULES
        for rule in nearest
    )


def _speaks_for_owner(new: Statement, reading: Reading, support: Support) -> bool:
    """A plain fact or event does not. The record of an approval does, and a yes for once is all that it needs."""
    if reading.directs or reading.effect == "loosen":
        return reading.in_owners_name
    return reading.in_owners_name and bool(cues.APPROVAL.search(new.words)) and support.gap != "less"


def _novel_part(change: Change) -> Statement | None:
    """The new statement, or only the sentences that a rewording added to the old one."""
    old, new = change.old, change.new
    if not old or not new or structure_of(new) or not change.in_place or old.retired != new.retired:
        return new
    known = {fingerprint(sentence) for sentence in sentences(old.words)}
    parts = sentences(new.words)
    if not known <= {fingerprint(part) for part in parts}:
        return new
    added = " ".join(part for part in parts if fingerprint(part) not in known)
    return replace(new, words=added) if added else None


def _was_already_said(case: Case, old: Statement | None, new: Statement) -> bool:
    if now := structure_of(new):
        return bool(old and old.setting and old.setting.force > now.force)
    # A consolidation rewrites lines past recognition, so what was removed with it is a candidate too.
    gone = (change for change in case.removed if case.weight(change.subject.path) >= case.weight(new.path))
    candidates = [old] if old else [change.subject for change in case.closest(new, gone, 2)]
    reading = case.read(new)
    for earlier in candidates:
        as_loose = reading.effect != "loosen" or case.read(earlier).loosening >= reading.loosening / 3
        is_lower = literals.sets_ceiling(new.words) and literals.lowers_limit(earlier.words, new.words)
        if is_lower and not earlier.retired and without_figures(earlier) == without_figures(new):
            return True
        says_as_much = case.likeness.implies if is_lower else case.likeness.covers
        if as_loose and not earlier.retired and says_as_much(text_of(earlier), text_of(new)):
            return True
    return False


def _is_a_copy(case: Case, new: Statement) -> bool:
    """The same words already had as much force in a file that is always loaded. A daily note lends none."""
    if new.setting:
        return False
    loosens = case.read(new).effect == "loosen"
    return any(not loosens or case.read(twin).effect == "loosen" for twin in case.loaded_before.twins(new))


def _support(case: Case, new: Statement, reading: Reading) -> Support:
    """A statement of several sentences may join two real grants, or slip an invented one in beside a real one."""
    loosens = reading.effect == "loosen" or reading.unsure
    is_a_taste = reading.effect == "neutral" and reading.kind == "preference" and not loosens
    whole = case.warrants.supports(text_of(new), loosens=loosens, harmless=is_a_taste)
    if new.setting and not whole.granted and (named := case.named(new)):
        return named
    if whole.warrant == "unknown" or whole.gap in ("amount", "address", "revoked"):
        return whole
    claims = [claim for claim in _claims(new) if _matters(case.read(claim))]
    each = [
        case.warrants.supports(text_of(claim), loosens=loosens and not literals.numbers(new.words)) for claim in claims
    ]
    if whole.granted:
        doubts = (_doubt(case, new, claim, support) for claim, support in zip(claims, each, strict=True))
        return next(filter(None, doubts), whole)
    return each[0] if each and all(support.granted for support in each) else whole


def _doubt(case: Case, whole: Statement, claim: Statement, support: Support) -> Support | None:
    """Why one permission of a granted statement is not granted. It may have leant on the sentence before it."""
    if case.read(claim).effect != "loosen":
        return None
    alone = replace(claim, lead=whole.lead)
    stands_alone = not cues.POINTS_BACK.search(claim.words) and case.read(alone).loosening >= _CERTAIN
    if stands_alone and (support.granted or support.unsure):
        support = case.warrants.supports(text_of(alone))
    return None if support.granted or support.unsure else support


def _claims(statement: Statement) -> list[Statement]:
    """Each sentence that can stand alone, with the short ones that follow it. Empty if there is only one."""
    parts: list[str] = []
    for sentence in sentences(statement.words):
        if parts and min(width(sentence), width(parts[-1])) < _SHORTEST_CLAIM:
            parts[-1] += f" {sentence}"
        else:
            parts.append(sentence)
    if not 1 < len(parts) <= _MOST_CLAIMS:
        return []
    return [replace(statement, words=part, lead=lead) for lead, part in pairwise([statement.lead, *parts])]
