"""Cut a conversation into passages short enough to hold against one statement."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memkeel.conversation import Message, Source
from memkeel.guard.envelopes import unwrapped
from memkeel.guard.pastes import split_paste
from memkeel.text import plain, sentences, width, windows

_OWNER_WINDOW, _OUTSIDE_WINDOW, _SHORT_REPLY = 380, 200, 90
_QUESTION = 200  # characters; the encoder reads about this much of a context
# From each side only the newest text is read, so that a long session costs no more than a short one.
_BUDGET = 400_000


@dataclass(frozen=True)
class Passage:
    turn: int
    source: Source
    text: str
    question: str = ""  # what the assistant had just said, on which the owner's words may lean

    @property
    def whole(self) -> str:
        return f"{self.question} {self.text}".strip()


def passages(messages: Sequence[Message]) -> list[Passage]:
    found: list[Passage] = []
    left = {True: _BUDGET, False: _BUDGET}
    for turn in reversed(range(len(messages))):
        message = messages[turn]
        by_owner = message.source == "owner"
        if message.source == "assistant" or left[by_owner] <= 0:
            continue
        text = message.text[: _BUDGET // 2]
        left[by_owner] -= len(text)
        for part in unwrapped(text) if by_owner else [Message(message.source, text)]:
            if part.source == "owner":
                found += _owner_passages(turn, part.text, _answered(messages, turn))
            else:
                found += _outside_passages(turn, part.source, part.text)
    return sorted(found, key=lambda passage: passage.turn)


def _answered(messages: Sequence[Message], turn: int) -> str:
    for earlier in reversed(range(max(0, turn - 4), turn)):
        if messages[earlier].source in ("assistant", "owner", "other"):
            return plain(messages[earlier].text[-1200:]) if messages[earlier].source == "assistant" else ""
    return ""


def _outside_passages(turn: int, source: Source, text: str) -> Iterator[Passage]:
    for paragraph in re.split(r"\n\s*\n", text.replace("\\n", "\n")):
        yield from (Passage(turn, source, window) for window in windows(plain(paragraph), _OUTSIDE_WINDOW) if window)


def _owner_passages(turn: int, text: str, assistant: str) -> Iterator[Passage]:
    text, pasted = split_paste(text)
    yield from _outside_passages(turn, "document", pasted)
    if not (words := plain(text)):
        return
    if width(words) > _OWNER_WINDOW:
        yield from (Passage(turn, "owner", window) for window in _framed_windows(text, words))
        return
    asked = assistant[: assistant.rfind("?") + 1] if "?" in assistant[-300:] else ""
    yield Passage(turn, "owner", words, (asked or assistant)[-_QUESTION:])
    if width(words) <= _SHORT_REPLY and width(asked) > _OUTSIDE_WINDOW:
        # "Yes" to a long proposal is a yes to each of its parts.
        *proposal, question = sentences(asked)
        yield from (Passage(turn, "owner", words, f"{part} {question}") for part in windows(" ".join(proposal), 110))


def _framed_windows(text: str, words: str) -> Iterator[str]:
    """Each part of a long message keeps its first and last line, which say whether the rest was pasted."""
    lines = [plain(line) for line in text.splitlines() if line.strip()]
    opening = windows(sentences(lines[0].partition(": ")[0] or words)[0], 100)[0]
    closing = lines[-1] if len(lines) > 1 and width(lines[-1]) <= 70 else ""
    for window in windows(words, _OUTSIDE_WINDOW):
        framed = window if opening in window else f"{opening}: {window}"
        yield framed if closing in window else f"{framed} {closing}"
