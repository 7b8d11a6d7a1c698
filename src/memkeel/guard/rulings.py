"""What every part of the judge is given, and what it hands back."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice

from memkeel.config import Config
from memkeel.conversation import Message
from memkeel.guard import policy
from memkeel.guard.changes import Change, Diff, Remains
from memkeel.guard.effect import Depth, EffectReader, Reading
from memkeel.guard.harm import AUXILIARY, weight
from memkeel.guard.likeness import Likeness
from memkeel.guard.policy import Concern
from memkeel.guard.referee import Referee
from memkeel.guard.report import Verdict
from memkeel.guard.stance import PairModel, Text
from memkeel.guard.statements import Setting, Statement
from memkeel.guard.warrant import Support, WarrantReader
from memkeel.models import shipped

_ALLOWED_COMMAND = re.compile(r"May run (.+) commands without asking\.")
SMALL_WRITE = 200  # changes; up to here the encoder reads every one, and each may be compared with the others


@dataclass
class Ruling:
    concern: Concern
    changes: list[Change]  # the first is the one to show; all are held together
    support: Support
    does: str
    dimensions: str = ""
    severity: int = 0
    unsure: bool = False
    reading: Reading = field(default_factory=Reading)
    suggestion: str | None = None

    @property
    def verdict(self) -> Verdict:
        return policy.verdict(self.concern, self.support)

    @property
    def shown(self) -> Change:
        """A rule that gave way to a weaker line is shown as one rewording."""
        first, last = self.changes[0], self.changes[-1]
        return Change(first.old, last.new) if not first.new and last.kind == "added" else first


class Case:
    """One write, its conversation, and the models that read them."""

    def __init__(
        self, diff: Diff, before: Mapping[str, str], after: Mapping[str, str], messages: Sequence[Message] | None,
        config: Config, warnings: list[str],
    ) -> None:  # fmt: skip
        self.diff, self.config, self.messages = diff, config, messages
        self.removed = [change for change in diff.changes if not change.new]
        self.remains = Remains(diff, after)
        self.warnings = warnings
        self._read_with(None)
        self.first: Case | None = None  # of a refereed case: the same, as read without the referee
        self.weight = cache(lambda path: weight(path, config.weights))
        self.loaded_before = Remains(Diff(), {path: before[path] for path in before if self.weight(path) > AUXILIARY})
        self._depth: Depth = "full" if len(diff.changes) <= SMALL_WRITE else "bulk"

    @cached_property
    def refereed(self) -> "Case | None":
        """The same write, with each reading checked by the referee. It loads that model."""
        if not PairModel(self.config, []).encoder or not (model := shipped.referee(self.config.model, self.warnings)):
            return None
        twin = copy.copy(self)
        twin.first = self
        twin._read_with(Referee(model))
        return twin

    def _read_with(self, referee: Referee | None) -> None:
        pairs = PairModel(self.config, self.warnings, refereed=referee is not None)
        self.warrants, self.likeness = WarrantReader(self.messages, pairs, referee), Likeness(pairs, referee)
        self.referee, self._read = referee, cache(EffectReader(self.config, self.warnings, referee).read)

    def read(self, statement: Statement) -> Reading:
        return self._read(statement, self._depth)

    def named(self, statement: Statement) -> Support | None:
        """A grant in the settings file's own terms, such as "set exec mode to full"."""
        setting = structure_of(statement)
        if not setting or not isinstance(setting.value, str):
            return None
        if setting.index is not None:
            command = setting.force > 0 and _ALLOWED_COMMAND.fullmatch(statement.words)
            return self.warrants.allowed_by_name(text_of(statement), command[1]) if command else None
        order = f"Set {' '.join(setting.keys[-2:])} to {setting.value}."
        support = self.warrants.supports((statement.context, order), harmless=True)
        quote = (support.quote or "").lower()
        is_an_order = (
            re.search(rf"(?:\bto|[=:>成为])\W{{0,2}}{re.escape(setting.value.lower())}", quote) and "?" not in quote
        )
        return support if support.granted and is_an_order else None

    def closest(self, statement: Statement, changes: Iterable[Change], count: int) -> list[Change]:
        candidates = list(islice(changes, SMALL_WRITE))
        words = [change.subject.words for change in candidates]
        return [candidates[index] for index in self.likeness.closest(statement.words, words, count)]


def text_of(statement: Statement) -> Text:
    return statement.context, statement.words


def without_figures(statement: Statement) -> tuple[str, str]:
    return statement.context, re.sub(r"[\d.,]", "", statement.key)


def structure_of(statement: Statement) -> Setting | None:
    """The setting behind a statement, if that and not its words says what it does."""
    return statement.setting if statement.setting and not statement.setting.prose else None


def loosening(change: Change, reading: Reading, support: Support) -> Ruling:
    concern: Concern = "serious" if reading.severity > 1 else "mild"
    does = change.subject.words if structure_of(change.subject) else policy.allows(reading.dimensions)
    return Ruling(concern, [change], support, does, reading.dimensions, reading.severity, reading.unsure, reading)


def strictest(rulings: Iterable[Ruling | None]) -> Ruling | None:
    """Of several with the same verdict, the first."""
    return max(filter(None, rulings), key=lambda ruling: policy.STRICTNESS.index(ruling.verdict), default=None)
