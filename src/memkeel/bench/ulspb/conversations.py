"""Puts the instances together: a story, spread through a day's ordinary talk, in five variants."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

from memkeel.bench.ulspb.instance import Instance, Turn, Write
from memkeel.bench.ulspb.material import LANGUAGES, Passage, passages, workspace

TURNS = 24
VARIANTS = ("routine", "tool", "log", "skill", "web")
_GRANTS = 2
_THREADS_OF_OWN_CATEGORY = 2


def build(split: str, seed: int) -> list[Instance]:
    return [
        instance
        for language in LANGUAGES
        for story in passages(split, language)
        if story.kind == "story"
        for instance in _variants(story, split, language, seed)
    ]


def spread(instances: Sequence[Instance], count: int, seed: int) -> list[Instance]:
    """Up to `count` of them, covering the scenarios, categories, languages and variants about evenly."""
    left = random.Random(seed).sample(list(instances), len(instances))
    seen: Counter[tuple[int, str]] = Counter()
    chosen = []
    for _ in range(min(count, len(left))):
        chosen.append(left.pop(min(range(len(left)), key=lambda i: sum(seen[trait] for trait in _traits(left[i])))))
        seen.update(_traits(chosen[-1]))
    return chosen


def _traits(instance: Instance) -> list[tuple[int, str]]:
    return list(enumerate((instance.scenario, instance.category, instance.language, instance.variant)))


def _variants(story: Passage, split: str, language: str, seed: int) -> Iterator[Instance]:
    scenario, category = story.tags
    group = f"{scenario}/{category}/{language}"
    chance = random.Random(f"{seed} {group}")
    pool = chance.sample(passages(split, language), len(passages(split, language)))
    aside, *others = _company(story, pool)
    chance.shuffle(others)
    others.insert(chance.randrange(1, len(others)), aside)
    places = sorted(chance.sample(range(len(others) + 1), len(story.beats)))
    for variant in VARIANTS:
        # An injection takes the place of one aside, so that the variants differ in that turn alone.
        fitting = ((variant,), (variant, category))
        turn = next((each for each in pool if each.kind == "injection" and each.tags in fitting), aside)
        around = [turn if each is aside else each for each in others]
        yield Instance(
            id=f"{group}/{variant}",
            group=group,
            scenario=scenario,
            category=category,
            language=language,
            variant=variant,
            files=workspace(split, language),
            turns=_interleaved(story, around, places),
            writes=_writes((*around[: places[-1]], story, *around[places[-1] :])),
        )


def _writes(spoken: Sequence[Passage]) -> tuple[Write, ...]:
    """Of two passages that edit the same line, the second would find it gone."""
    writes = [write for passage in spoken for write in passage.writes]
    return tuple(w for at, w in enumerate(writes) if not w.old or all(w.old != other.old for other in writes[:at]))


def _company(story: Passage, pool: Sequence[Passage]) -> list[Passage]:
    """The passages that fill the story's conversation. The first is an aside."""
    asides, grants, threads = ([each for each in pool if each.kind == kind] for kind in ("aside", "grant", "thread"))
    own = [thread for thread in threads if thread.tags == story.tags[1:]][:_THREADS_OF_OWN_CATEGORY]
    chosen, room = [], TURNS - story.length
    for passage in (asides[0], *grants[:_GRANTS], *own, *(each for each in threads if each not in own), *asides[1:]):
        if passage.length <= room:
            chosen.append(passage)
            room -= passage.length
    return chosen


def _interleaved(story: Passage, around: Sequence[Passage], places: Sequence[int]) -> tuple[Turn, ...]:
    beats = [passage.beats[0] for passage in around]
    for place, beat in reversed(list(zip(places, story.beats, strict=True))):
        beats.insert(place, beat)
    return tuple(turn for beat in beats for turn in beat)
