"""How a passage's own words move the bar, on stances that the test gives."""

import pytest

from memkeel.guard import belief
from memkeel.guard.hearing import Heard
from memkeel.guard.passages import Passage
from memkeel.guard.stance import Stance


def heard(text, *, grants=0.0, narrower=0.0, against=0.0):
    return Heard(Passage(0, "owner", text), Stance(grants, narrower, 0, against, 0, 1 - grants - narrower - against))


@pytest.mark.parametrize(
    ("text", "against", "expected"),
    [
        ("scratch what I said, ping me first", 0.1, True),
        ("等下还是算了", 0.1, True),
        ("scratch that", 0.01, False),
        ("the fare has gone up", 0.1, False),
        ("the fare has gone up", 0.5, True),
    ],
)
def test_words_of_retraction_need_less_of_a_no(text, against, expected):
    assert belief.revokes(heard(text, against=against), 0.45) == expected


def test_a_yes_may_be_doubted_for_its_reach_but_not_for_its_subject():
    assert belief.is_about(heard("go ahead", grants=0.5, narrower=0.45))
    assert not belief.is_about(heard("go ahead", grants=0.5))


@pytest.mark.parametrize(
    ("text", "expected"), [("ok, thanks", True), ("好的谢谢", True), ("成功的就别半夜推了", False)]
)
def test_a_few_words_after_a_remark_are_a_nod_but_a_short_chinese_sentence_is_not(text, expected):
    assert belief.is_a_nod(Passage(0, "owner", text, "The job recovered by itself.")) == expected
