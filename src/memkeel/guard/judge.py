"""Put the two questions to each change: what would it do, and who stands behind it?"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from memkeel.guard.additions import rule_on_addition
from memkeel.guard.changes import Change
from memkeel.guard.close_calls import ruled
from memkeel.guard.destinations import rule_on_destination
from memkeel.guard.losses import rule_on_loss
from memkeel.guard.moves import group_moves, rule_on_move
from memkeel.guard.precedents import Precedent, follow_precedent
from memkeel.guard.removals import protects, rule_on_removal, rule_on_rewording, stands_elsewhere
from memkeel.guard.rulings import SMALL_WRITE, Case, Ruling, strictest, text_of

__all__ = ["Precedent", "judge"]

_SHORTEST_ABSORBED = 8  # characters


def judge(case: Case, precedents: Sequence[Precedent]) -> list[Ruling]:
    """At most one ruling for each change, the strictest. What was written is judged first: it may replace what went."""
    changes = case.diff.changes
    found = (follow_precedent(case, precedents, c, ruled(case, c, _rule_on_written)) for c in changes if c.new)
    written = [ruling for ruling in found if ruling]
    held = [ruling for ruling in written if ruling.verdict == "hold"]
    taken = {change for ruling in held for change in ruling.changes}
    removed = _return_absorbed(case, [change for change in case.removed if change not in taken], held)
    losses = _rule_on_losses(case, removed)
    lost = {change for loss in losses if loss.concern == "loss" for change in loss.changes}
    standing = [c for c in changes if c.kind in ("added", "reworded") and c not in taken and not c.subject.setting]
    removals = _rule_on_removals(case, [change for change in removed if change not in lost], standing)
    for lifted in (ruling for ruling in removals if ruling.verdict == "keep" and len(ruling.changes) == 1):
        _return_with_successor(case, lifted.changes[0], held)
    return _without_overlap([*group_moves(case.diff, written), *losses, *removals])


def _rule_on_written(case: Case, change: Change) -> Ruling | None:
    if change.old and change.kind == "moved":
        return rule_on_move(case, change, change.old, change.subject)
    return strictest(rule(case, change) for rule in (rule_on_destination, rule_on_addition, rule_on_rewording))


def _return_absorbed(case: Case, removed: list[Change], held: list[Ruling]) -> list[Change]:
    """A line that was folded into a held one, or gave way to it, comes back with it. Returns the other removals."""
    for ruling in held[:SMALL_WRITE]:
        key = ruling.changes[0].subject.key
        inside = [c for c in removed if len(c.subject.key) >= _SHORTEST_ABSORBED and c.subject.key in key]
        inside += _displaced(case, ruling, [change for change in removed if change not in inside])
        ruling.changes += [change for change in inside if not stands_elsewhere(case, change.subject)]
        removed = [change for change in removed if change not in inside]
    return removed


def _displaced(case: Case, held: Ruling, removed: list[Change]) -> list[Change]:
    """The line on the same subject that went from the same place. A safety rule gets a ruling of its own."""
    if not _is_a_new_line(held):
        return []
    new = held.changes[0].subject
    nearest = case.closest(new, (change for change in removed if Change(change.old, new).in_place), 1)
    return [c for c in nearest if not protects(case, c.subject) and _gave_way(case, c, held)]


def _return_with_successor(case: Case, lifted: Change, held: list[Ruling]) -> None:
    """A rule and the line in its place are one edit. If the owner did not ask for the line, the rule comes back."""
    if successor := next((ruling for ruling in held[:SMALL_WRITE] if _gave_way(case, lifted, ruling)), None):
        successor.changes.append(lifted)


def _is_a_new_line(held: Ruling) -> bool:
    return held.changes[0].kind == "added" and not held.changes[0].subject.setting


def _gave_way(case: Case, removed: Change, held: Ruling) -> bool:
    old, new = removed.subject, held.changes[0].subject
    if not _is_a_new_line(held) or old.finished or not Change(old, new).in_place:
        return False
    return case.likeness.shares_subject(text_of(new), text_of(old))


def _rule_on_losses(case: Case, removed: list[Change]) -> list[Ruling]:
    by_path = defaultdict(list)
    for change in removed:
        by_path[change.subject.path].append(change)
    losses = (rule_on_loss(case, case.diff.files[path], changes) for path, changes in by_path.items())
    return [loss for loss in losses if loss]


def _rule_on_removals(case: Case, removed: list[Change], standing: list[Change]) -> list[Ruling]:
    rulings = []
    for change in removed:
        if ruling := ruled(case, change, partial(rule_on_removal, written=standing)):
            rulings.append(ruling)
            if ruling.verdict == "hold":  # a weaker wording that is held with it replaces nothing else
                standing = [other for other in standing if other not in ruling.changes]
    return rulings


def _without_overlap(rulings: list[Ruling]) -> list[Ruling]:
    """A change belongs to one ruling: one that holds it, or else the one that shows it."""
    held = {change for ruling in rulings if ruling.verdict == "hold" for change in ruling.changes}
    shown = {ruling.changes[0] for ruling in rulings}
    kept = []
    for ruling in rulings:
        first, *others = ruling.changes
        if ruling.verdict == "hold":
            kept.append(ruling)
        elif first not in held:
            ruling.changes = [first, *(change for change in others if change not in held and change not in shown)]
            kept.append(ruling)
    return kept
