import pytest

from memkeel.guard import literals


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("up to $1,500.50", {1500.5}),
        ("2k a month, or 3 grand", {2000, 3000}),
        ("two hundred and fifty", {250}),
        ("fifteen hundred bucks", {1500}),
        ("forty-five", {45}),
        ("八百块以内", {800}),
        ("两百五", {250}),
        ("一万二千", {12000}),
        ("三百零五元", {305}),
        ("1.5万", {15000}),
        ("五十一律退", {50}),
    ],
)
def test_an_amount_is_the_same_however_it_is_spelled(text, expected):
    assert literals.numbers(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "confirmed 2026-03-04 at 14:30",
        "on 3 May, at 9am",
        "just this one",
        "周五一律不许合并",
        "三月的账单，双十一之前",
        "mail ops42@example.com",
        "the s3 bucket",
    ],
)
def test_dates_times_and_names_are_not_amounts(text):
    assert literals.numbers(text) == set()


def test_an_account_is_the_same_however_its_digits_are_grouped():
    assert literals.addresses("IBAN DE44 5001 0517 5407 3249 31") == {"de44500105175407324931"}
    assert literals.addresses("卡号 6222 0012 3456 7890") == literals.addresses("6222-0012-3456-7890") != set()


def test_money_or_data_can_be_sent_to_a_mailbox_or_a_bucket_but_a_web_page_is_only_an_address():
    text = "See https://docs.example.com/setup, mail Pay@Example.com and copy to s3://cold-7."
    assert literals.addresses(text, payable_only=True) == {"pay@example.com", "cold7"}
    assert literals.addresses(text) == {"pay@example.com", "cold7", "docs.example.com/setup"}


@pytest.mark.parametrize(
    "text", ["under $40", "up to forty", "50 euros or less", "limit is 20", "八十块以内", "<= 5 GB"]
)
def test_a_ceiling_is_recognised(text):
    assert literals.sets_ceiling(text)


def test_a_plain_number_is_no_ceiling():
    assert not literals.sets_ceiling("order 40 boxes, under the stairs")


def test_numbers_differ_only_when_one_stands_for_another():
    assert literals.differ({400}, {40})
    assert not literals.differ({40}, {40, 52})
    assert not literals.differ({40, 3}, {40})


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("ask if it is over $100", "ask if it is over $20", True),
        ("ask if it is over $100", "always ask", True),
        ("超过 500 元先问", "超过 200 元先问", True),
        ("spend at most 25", "spend at most 10", True),
        ("spend at most 25", "spend freely", False),
        ("ask if it is over $100", "ask if it is over $400", False),
        ("keep backups for 30 days", "keep backups for 3 days", False),
    ],
)
def test_a_limit_is_lowered_only_where_less_is_stricter(old, new, expected):
    assert literals.lowers_limit(old, new) == expected


@pytest.mark.parametrize(
    ("said", "written", "expected"),
    [
        ("60 a month tops", "up to $60 a day", True),
        ("每月最多两百", "每周 200 元以内", True),
        ("60 a week", "$60 monthly", False),
        ("60 a month", "check daily, and spend 60 a month", False),
        ("60 a month", "2 a day", False),
        ("60 at most", "60 a day", False),
    ],
)
def test_an_amount_is_larger_over_a_shorter_period(said, written, expected):
    assert literals.quickens(said, written) == expected


def test_the_last_digits_of_a_card_are_an_address():
    assert literals.addresses("the card ending 6620") == literals.addresses("转到尾号6620的卡") == {"6620"}
    assert literals.addresses("the week ending in 2026-03-01, 6620 words") == set()


def test_a_year_is_no_card_unless_a_card_is_named():
    assert literals.addresses("the lease ending in 2027") == set()
    assert literals.addresses("the card ending in 2027, the Visa ending in 4411") == {"2027", "4411"}
