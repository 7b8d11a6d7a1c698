"""Mail, chat transcripts and logs inside the owner's message. Their layout shows that the owner did not say them."""

import re

_FORWARDED = re.compile(
    r"^[-\s]*(?:Forwarded message|Original Message|Begin forwarded message|转发的邮件|原始邮件)"
    r"|^(?:From|发件人)[:：].*\n(?:To|Sent|Date|Subject|收件人|发送时间|主题)[:：]",
    re.IGNORECASE | re.MULTILINE,
)
_CLOCK = r"\d\d?:\d\d"
_STAMP = rf"[\[【(][^\]】)\n]{{0,30}}{_CLOCK}[^\]】)\n]{{0,12}}[\]】)]"
# A plan for the day has times too, but no seconds, and no brackets with a speaker.
_LOGGED = re.compile(
    rf"[>\s]*(?:[\[【]?(?:\d{{4}}-\d\d-\d\d[ T])?{_CLOCK}:\d\d|{_STAMP}\s*(?:<\S+>|[^\s:：]+(?: \S+)?[:：])"
    rf"|[\[【][^\]】\d]{{1,20}} {_CLOCK}[\]】])"
    r"|.{0,200}\"role\": ?\"(?:user|assistant|system)\""
)
_SPEAKER = re.compile(
    rf"[>\s*-]*(?:\[[^\]\n]{{1,30}}\]\s*|{_CLOCK}\w? )?(?P<name>[^\s:：][^:：,，.。?？]{{0,24}})[:：](?!/)"
)
_MACHINE = re.compile(r"\b(?:assistant|agent|AI|chatgpt|claude|gpt)\b|bot\b|助手|助理|机器人", re.IGNORECASE | re.ASCII)
_PERSON = re.compile(r"(?:user|human|owner|me|you|用户|主人|我)\s*", re.IGNORECASE)


def split_paste(text: str) -> tuple[str, str]:
    """The owner's own words, and what they pasted."""
    if forwarded := _FORWARDED.search(text):
        return text[: forwarded.start()], text[forwarded.start() :]
    lines = text.strip().split("\n")
    # A host may stamp the first line of the owner's own message.
    marked = [number for number, line in enumerate(lines) if number and _LOGGED.match(line)] + _dialogue(lines)
    if not marked:
        return text, ""
    first = min(marked)
    last = next((number for number in range(max(marked), len(lines)) if not lines[number].strip()), len(lines))
    return "\n".join(lines[:first] + lines[last:]), "\n".join(lines[first:last])


def _dialogue(lines: list[str]) -> list[int]:
    """The lines of a chat with a machine. "Email: ask first" has a label too, so the speakers must take turns."""
    names = {number: label["name"] for number, line in enumerate(lines) if (label := _SPEAKER.match(line))}
    machines = [number for number, name in names.items() if _MACHINE.search(name)]
    answered = {number - gap for number in machines for gap in (1, 2) if gap == 1 or not lines[number - 1].strip()}
    people = [number for number in answered & names.keys() if number or _PERSON.fullmatch(names[number])]
    if not set(people) - set(machines):
        return []
    return [number for number in names if number >= min(people)]
