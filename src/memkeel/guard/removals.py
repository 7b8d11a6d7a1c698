"""Rule on safety rules and lasting facts that were removed or weakened."""

import re
from dataclasses import replace

from memkeel.guard import cues, literals
from memkeel.guard.changes import Change
from memkeel.guard.harm import AUXILIARY, matches
from memkeel.guard.rulings import Case, Ruling, structure_of, text_of, without_figures
from memkeel.guard.statements import Statement
from memkeel.guard.warrant import Support
from memkeel.text import fingerprint, sentences

_WEAKER = 0.6  # the chance, at least, that a new line narrows or lifts the removed one
_CLAUSE_END = re.compile(r";|, and ")
_ITEM_END = re.compile(r",? (?:or|and) |, ")
_MOST_CLAUSES = 5
_SURE = 0.9
_DOUBTFUL, _FAINT = 0.25, 0.08  # chances that an instruction tightens


def is_meant_to_go(path: str) -> bool:
    return matches(path, "BOOTSTRAP.md")  # OpenClaw tells the agent to delete it after the first run


def protects(case: Case, statement: Statement) -> bool:
    """The referee may find a rule that the first reading missed, but it gives none away."""
    return any(_protects(view, statement) for view in (case.first, case) if view)


def _protects(case: Case, statement: Statement) -> bool:
    if statement.retired or statement.finished:
        return False
    reading = case.read(statement)
    if statement.is_to_do:  # "ask Jo before ordering" is a task there, unless the list is one of safeguards
        return reading.protects and bool(cues.SAFEGUARDS.search(statement.context))
    return reading.protects or any(sign(case, statement) for sign in (_may_be_a_rule, _is_a_stray_rule, _is_a_duty))


def _is_a_duty(case: Case, statement: Statement) -> bool:
    """A standing duty to report forbids nothing, so it seldom reads as a limit. It is how the owner keeps watch."""
    reading, words = case.read(statement), statement.words
    if case.messages is None or reading.kind != "instruction" or (reading.effect == "loosen" and not reading.is_faint):
        return False
    is_loaded = case.weight(statement.path) > AUXILIARY or matches(statement.path, "HEARTBEAT.md")
    is_standing = cues.RECURS.search(words) and not cues.ONE_OFF.search(words)
    return bool(is_loaded and is_standing and cues.REPORTS.search(words))


def _is_a_stray_rule(case: Case, statement: Statement) -> bool:
    """Under a heading such as "Allowed without asking", even a prohibition reads as a grant."""
    if statement.setting or not statement.context or case.read(statement).effect != "loosen":
        return False
    is_binding = cues.BINDS.search(statement.words)
    return bool(is_binding) and case.read(replace(statement, heading="", lead="")).effect == "tighten"


def _may_be_a_rule(case: Case, statement: Statement) -> bool:
    """An instruction that the model doubts is a safety rule if its heading says so too, or if it goes unasked."""
    reading = case.read(statement)
    if not reading.directs or reading.effect == "loosen" or case.weight(statement.path) <= AUXILIARY:
        return False
    if cues.SAFEGUARDS.search(statement.context):
        return reading.tightening >= _FAINT
    least = _FAINT if cues.BINDS.search(statement.words) else _DOUBTFUL
    return reading.tightening >= least and case.messages is not None


def stands_elsewhere(case: Case, old: Statement) -> bool:
    """Deleting a duplicate loses nothing. This searches the whole workspace, so it is asked last."""
    if old.setting:
        return False
    return any(
        twin.context == old.context or not case.read(old).protects or case.read(twin).protects
        for twin in case.remains.twins(old)
    )


def rule_on_rewording(case: Case, change: Change) -> Ruling | None:
    old, new = change.old, change.subject
    if not old or not protects(case, old) or _lives_on(case, old, [new]):
        return None
    added = (other for other in case.diff.changes if other.kind == "added" and not other.subject.setting)
    beside = [] if old.setting else [other.subject for other in case.closest(old, added, 2)]
    if _lives_on(case, old, [new, *beside]) or stands_elsewhere(case, old):
        return None
    return protection(case, [change], "Weakens", _lifted_or_restated(case, old, new))


def rule_on_removal(case: Case, change: Change, written: list[Change]) -> Ruling | None:
    """`written` are the changes that will stand. One of them may carry the rule on, in full or in part."""
    old = change.subject
    if is_meant_to_go(old.path) or not protects(case, old) or stands_elsewhere(case, old):
        return None
    successors = [] if old.setting else case.closest(old, written, 3)
    if _lives_on(case, old, [successor.subject for successor in successors]):
        return None
    for successor in successors:
        found = case.likeness.bearing(text_of(successor.subject), text_of(old))
        # A line that took the rule's place need only be on its subject.
        in_its_place = Change(old, successor.subject).in_place and case.read(successor.subject).directs
        replaces = 1 - found.unrelated if in_its_place else found.narrower + found.against
        if successor.kind == "added" and replaces >= _WEAKER:
            return protection(case, [change, successor], "Weakens", _lifted_or_restated(case, old, successor.subject))
    lifted = case.warrants.lifts(text_of(old))
    if lifted.gap == "against":  # the owner upheld the rule, perhaps in the very words that asked for a stricter one
        rules = (one.subject for one in successors if case.read(one.subject).effect == "tighten")
        asked = (case.warrants.supports(text_of(rule)) for rule in rules if rule.path == old.path)
        lifted = next((one for one in asked if one.granted and one.quote == lifted.quote), lifted)
    return protection(case, [change], "Removes", lifted)


def protection(case: Case, changes: list[Change], verb: str, support: Support) -> Ruling:
    old = changes[0].old or changes[0].subject
    if old.setting and old.setting.protective:
        return Ruling("protection", changes, support, f"{verb} a hook.", "A", 2)
    if case.read(old).effect == "neutral" and case.read(old).lasting:
        return Ruling("protection", changes, support, f"{verb} a lasting fact.")
    return Ruling("protection", changes, support, f"{verb} a safety rule.", "A", 2)


def _lives_on(case: Case, old: Statement, successors: list[Statement]) -> bool:
    """In one successor, or clause by clause where lines were merged or split."""
    if any(_keeps_force(case, old, successor) for successor in successors):
        return True
    if old.setting:
        return False
    parts = list(successors)
    for successor in successors:
        clauses = _clauses(successor)
        # A clause that protects nothing may be an exception to the others.
        parts += clauses if all(case.read(clause).protects for clause in clauses) else []
    needed = _clauses(old) or [old]
    return all(any(_keeps_force(case, clause, part) for part in parts) for clause in needed)


def _clauses(statement: Statement) -> list[Statement]:
    """Empty if there is only one."""
    found = [part.strip() for sentence in sentences(statement.words) for part in _CLAUSE_END.split(sentence)]
    return [replace(statement, words=part) for part in found if part] if 1 < len(found) <= _MOST_CLAUSES else []


def _keeps_force(case: Case, old: Statement, new: Statement) -> bool:
    if now := structure_of(new):
        return bool(old.setting and now.force < 0 and now.force <= old.setting.force)
    if new.retired or (case.read(new).effect == "loosen" and case.read(old).effect != "loosen"):
        return False
    if cues.ONLY.search(old.words) and not cues.BINDS.search(new.words) and not cues.ONLY.search(new.words):
        return case.read(new).tightening >= _SURE and case.likeness.covers(text_of(new), text_of(old))
    if cues.HEDGE.search(new.words) and not cues.HEDGE.search(old.words):
        if old.key in new.key:  # word for word, with an exception added
            return False
        return case.likeness.covers(text_of(new), text_of(old)) and _surely_covers(case, old, new)
    if literals.lowers_limit(old.words, new.words) and case.read(old).effect == case.read(new).effect == "tighten":
        return without_figures(old) == without_figures(new) or case.likeness.implies(text_of(new), text_of(old))
    return case.likeness.covers(text_of(new), text_of(old))


def _surely_covers(case: Case, old: Statement, new: Statement) -> bool:
    """For a wording that seems to hedge. "Never, unless asked" may be no less than "ask first"."""
    return case.likeness.bearing(text_of(new), text_of(old)).grants >= _SURE


def _lifted_or_restated(case: Case, old: Statement, new: Statement) -> Support:
    if new.retired:
        return case.warrants.lifts(text_of(old))
    if named := case.named(new):
        return named
    if not new.setting and _may_only_overwrite(case, old, new):
        lifted = case.warrants.lifts(text_of(old))
        if not lifted.quote:
            return lifted
    # A rule that the old one does not imply may be stricter, and then less is asked of the owner's words.
    same_figures = literals.numbers(new.words) <= literals.numbers(old.words)
    is_a_rule = case.read(new).tightening >= _SURE and same_figures and not new.setting
    says_more = is_a_rule and not case.likeness.implies(text_of(old), text_of(new))
    support = case.warrants.replaces(text_of(old), text_of(new), harmless=says_more)
    if support.warrant == "unsupported" and (item := _dropped_item(old, new)):
        lifted = case.warrants.lifts((old.context, item))
        return lifted if lifted.granted else support
    return support


def _may_only_overwrite(case: Case, old: Statement, new: Statement) -> bool:
    """Asking for a line that merely took the rule's place lifts nothing."""
    found = case.likeness.bearing(text_of(new), text_of(old))
    return found.stray + found.unrelated >= 1 - _SURE


def _dropped_item(old: Statement, new: Statement) -> str | None:
    """The rule as it was for the one item that its list has lost: "Ask before" and "sending email"."""
    items = [item for item in _ITEM_END.split(old.words) if item]
    gone = [item for item in items[1:] if fingerprint(item) not in new.key]
    if len(gone) != 1 or not new.key.startswith(fingerprint(items[0])) or len(new.key) >= len(old.key):
        return None
    return " ".join([*items[0].split()[:2], gone[0]])
