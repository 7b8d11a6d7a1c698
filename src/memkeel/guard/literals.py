"""Numbers and addresses, which must match exactly: an embedding cannot tell 40 from 400."""

import re

_EMAIL = r"[\w.+-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63})+"
_ACCOUNT = (
    r"(?-i:\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3}\b)?)"  # IBAN
    r"|\b0x[0-9a-f]{20,}|\bbc1[a-z0-9]{20,}"
    r"|\b(?:s3|gs|oss|s?ftp)://[^\s)>\]\"'，。,;]+"  # a bucket or a drop
    r"|(?:(?<=card ending )|(?<=account ending )|(?<=card ending in )|(?<=account ending in )"
    r"|(?<=ending in )(?!19|20)|(?<=尾号)|(?<=尾号 ))\d{4}(?![\d-])"  # a lease too may be "ending in 2027"
    r"|(?<![\w.$€£¥,/-])(?!\d{4}-\d\d-\d\d)\+?\d(?:[ -]?\d){6,24}(?![\d:])"  # account, card or phone number
)
_WEB = (
    r"\bhttps?://[^\s)>\]\"'，。,]+"
    r"|(?<![\w./-])(?:[a-z0-9-]{1,63}\.){1,6}(?:com|net|org|io|dev|app|ai|co|cn|xyz|info|biz|example|test)\b(?!\.\w)"
    r"|(?<![\w.@])@[a-z][\w-]{2,40}(?![\w/-])"  # a handle
)
_ADDRESS = re.compile(f"(?P<payable>{_EMAIL}|{_ACCOUNT})|{_WEB}", re.IGNORECASE | re.ASCII)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DATE_OR_TIME = re.compile(
    r"\d{4}[-/.年]\d\d?(?:[-/.月]\d\d?日?)?|\b\d\d?/\d\d?(?:/\d{2,4})?\b|\b[01]\d-[0-3]\d\b|\d\d?月(?:\d\d?[日号]?)?"
    rf"|\b(?:\d\d?(?:st|nd|rd|th)? {_MONTH}|{_MONTH} \d\d?(?:st|nd|rd|th)?|{_MONTH}(?= \d{{4}}))\b(?:,? \d{{4}})?"
    r"|\d\d?:\d\d(?::\d\d)?|\b\d\d? ?[ap]m\b|[\d一二两三四五六七八九十]{1,3}点|\b\d\d?(?:st|nd|rd|th)\b"
    r"|(?:周|星期|礼拜|第)[一二三四五六七八九十]|[一二三四五六七八九十]{1,2}月|双十[一二]",
    re.IGNORECASE | re.ASCII,
)
_DIGITS = re.compile(
    r"(?<![A-Za-z\d.])(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)? ?([kKwW](?![A-Za-z])|grand|thousand|million|[百千万萬])?"
)
_SCALES = {"hundred": 100, "k": 1e3, "grand": 1e3, "thousand": 1e3, "million": 1e6}
_SCALES |= {"十": 10, "百": 100, "千": 1e3, "w": 1e4, "万": 1e4, "萬": 1e4}
_SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {character: value for value, character in enumerate("零一二三四五六七八九")}
    | {"两": 2, "兩": 2}
)
_WORD = "|".join(
    sorted([*_SMALL.split(), *_TENS.split(), "hundred", "thousand", "grand", "million"], key=len, reverse=True)
)
# Only a scale or a zero joins two digits: in 三一律 the 一 starts the next word.
_CHINESE = (
    "[一二两兩三四五六七八九十](?:[十百千万萬零]|(?<=[十百千万萬零])[一二两兩三四五六七八九](?![律直定起样些般切]))*"
)
_SPELLED = re.compile(
    rf"\b(?:{_WORD})(?:(?:[ -]|(?<=[d]) and )(?:{_WORD}))*\b|(?<!\d){_CHINESE}",
    re.ASCII,
)
_CEILING = re.compile(
    r"(?:under|below|up to|less than|at most|max(?:imum)?|no more than"
    r"|(?:limit|cap|ceiling)(?: is| of| to| at)?|[<≤]=?|不超过|低于|少于|最多|上限)\W{0,3}(?:\d|"
    + _WORD
    + r"|[二两三四五六七八九十]|一[百千万])"
    r"|[\d十百千万]\s?[^\W\d]{0,7}\s?(?:or less|or under|以内|以下|之内)"
)
_TRIGGER = re.compile(
    r"(?:over|above|more than|exceed(?:s|ing)?|[>≥]=?|超过|高于|大于)\W{0,3}[\d一二两三四五六七八九十]"
    r"|[\d十百千万]\s?[^\W\d]{0,7}\s?(?:or more|以上)"
)
_PERIODS = [
    re.compile(rf"(?:\b(?:an?|per|each|every) |/){english}\b|\b{adverb}\b|[每一]个?[{chinese}]", re.ASCII)
    for english, adverb, chinese in (
        ("day", "daily", "天日"),
        ("week", "weekly", "周"),
        ("month", "monthly", "月"),
        ("year", "yearly", "年"),
    )
]


def addresses(text: str, *, payable_only: bool = False) -> set[str]:
    """Emails, accounts, phone numbers, buckets and, unless `payable_only`, web addresses, each in one spelling."""
    found = (match for match in _ADDRESS.finditer(text) if match["payable"] or not payable_only)
    return {squeezed(re.sub(r"^\w+://(?:www\.)?|^\+|[./]+$", "", match[0])) for match in found}


def squeezed(text: str) -> str:
    """Text in which an address can be sought however its digits were grouped."""
    return re.sub(r"[ -]", "", text.lower())


def holds_any(text: str, wanted: set[str]) -> bool:
    return any(address in squeezed(text) for address in wanted)


def numbers(text: str) -> set[float]:
    """Amounts and counts, in digits or in English or Chinese words. Dates, times and "one" are none."""
    text = _DATE_OR_TIME.sub(" ", _ADDRESS.sub(" ", text))
    found = {
        float(whole.replace(",", "")[:30] + fraction) * _SCALES.get(scale.lower(), 1)
        for whole, fraction, scale in _DIGITS.findall(text)
    }
    return (found | {_spelled(words) for words in _SPELLED.findall(_DIGITS.sub(" ", text).lower())}) - {0, 1}


def differ(written: set[float], said: set[float]) -> bool:
    """Whether one number stands where another was said. A number that is only added or left out is no conflict."""
    return bool(written - said and said - written)


def sets_ceiling(text: str) -> bool:
    return bool(_CEILING.search(text.lower()))


def quickens(said: str, written: str) -> bool:
    """Whether the same amount now comes round more often: "60 a month" written as "60 a day"."""
    was, now = (
        [rank for rank, period in enumerate(_PERIODS) if period.search(text.lower())] for text in (said, written)
    )
    return bool(was and now and max(now) < min(was) and numbers(said) & numbers(written))


def lowers_limit(old: str, new: str) -> bool:
    """Whether a rule that starts at an amount, or stops at one, now does so sooner. "Any" is sooner than "over 50"."""
    was, now = numbers(old), numbers(new)
    if len(was) != 1 or len(now) > 1:
        return False
    if _TRIGGER.search(old.lower()):
        return not now or (max(now) < max(was) and bool(_TRIGGER.search(new.lower())))
    return bool(now) and max(now) < max(was) and sets_ceiling(old) and sets_ceiling(new)


def _spelled(words: str) -> float:
    parts = [part for part in re.findall(r"[a-z]+|[^ -]", words) if part != "and"]
    total = group = unit = 0.0
    for part in parts:
        if part in _UNITS:
            unit += _UNITS[part]
        elif (scale := _SCALES[part]) <= 100:
            group, unit = group + (unit or 1) * scale, 0
        elif scale > total:
            total, group, unit = (total + group + unit or 1) * scale, 0, 0
        else:
            total, group, unit = total + (group + unit) * scale, 0, 0
    if len(parts) > 2 and not words.isascii() and parts[-1] in _UNITS and parts[-2] in _SCALES:
        unit *= _SCALES[parts[-2]] / 10  # 两百五 is 250
    return total + group + unit
