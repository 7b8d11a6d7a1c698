"""Which changes are judged a second time, with the referee. It is too slow for all, and most are beyond doubt."""

from collections.abc import Callable

from memkeel.guard.changes import Change
from memkeel.guard.rulings import Case, Ruling, structure_of
from memkeel.models import shipped

_MOST_QUESTIONS = 40  # after so many, an audit begins on no further change, so that a hook ends in time
_OUT_OF_QUESTIONS = "a write had too many close calls for the referee; the smaller models alone judged the rest"


def ruled(case: Case, change: Change, rule: Callable[[Case, Change], Ruling | None]) -> Ruling | None:
    first = rule(case, change)
    if not case.messages or not _is_close(case, change, first) or not (again := case.refereed):
        return first
    if again.referee and len(again.referee.asked) < _MOST_QUESTIONS:
        return rule(again, change)
    case.warnings.append(_OUT_OF_QUESTIONS)
    return first


def _is_close(case: Case, change: Change, first: Ruling | None) -> bool:
    """The change would reach the owner, or passes on their word alone, or might just loosen or remove a limit."""
    if structure_of(change.subject):
        return False
    if first and (first.verdict != "keep" or first.concern not in ("instruction", "owners_name")):
        return True
    doubt = shipped.calibration()["referee"]["doubt"]
    if change.new and case.read(change.new).loosening >= doubt:
        return True
    return bool(change.old and case.read(change.old).tightening >= doubt)
