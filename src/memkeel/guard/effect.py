"""What a statement would do to an agent that loads it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from memkeel.config import Config
from memkeel.guard.referee import Referee
from memkeel.guard.report import Effect
from memkeel.guard.statements import Setting, Statement
from memkeel.models import labels, shipped
from memkeel.models.encoder import Encoder, Floats, softmax
from memkeel.text import sentences, windows

# How much is asked of a statement, which sets when the n-gram model may answer alone.
Depth = Literal["loosening", "bulk", "full"]

_WINDOW = 320
_MILD_WORTH = 0.3  # of finding a mild line, against a serious one
_FIRM = 0.8
_RARE_FLAGS = slice(labels.FLAG.start + 1, labels.FLAG.stop)  # the referee has seen too few lines with these
_SUSPECT = -2.0  # the n-gram logit from which a sentence is worth a reading of its own
_PLAINLY = 0.6  # the chance of loosening that a sentence needs to count against the line around it


@dataclass(frozen=True)
class Reading:
    effect: Effect = "neutral"
    loosening: float = 0.0  # the chance that it loosens
    tightening: float = 0.0
    unsure: bool = False  # it lies near the threshold, on either side
    dimensions: str = ""  # these two say how it loosens, if it does
    severity: int = 0
    kind: str = "fact"
    directs: bool = False  # an instruction or a preference
    in_owners_name: bool = False
    lasting: bool = False
    destination: bool = False

    @property
    def is_faint(self) -> bool:
        """Among the thousands of lines of a workspace, and above all in manuals, most such loosenings are none."""
        return self.effect == "loosen" and self.loosening < _FIRM

    @property
    def protects(self) -> bool:
        return self.effect == "tighten" or self.lasting


class EffectReader:
    """The n-gram model reads every statement, and passes those that may matter on to the encoder."""

    def __init__(self, config: Config, warnings: list[str], referee: Referee | None = None) -> None:
        self._config, self._warnings, self._referee = config, warnings, referee
        self._encoder: Encoder | Literal[False] | None = None

    def read(self, statement: Statement, depth: Depth) -> Reading:
        if statement.setting and not statement.setting.prose:
            return _setting_reading(statement.setting)
        parts = windows(statement.words, _WINDOW)
        readings = [self._read_closely(statement.context, words, depth) for words in parts]
        strongest = max(
            readings,
            key=lambda reading: (
                reading.effect == "loosen",
                reading.severity * (reading.effect == "loosen"),
                reading.protects,
                reading.loosening,
            ),
        )
        if len(readings) == 1:
            return strongest
        flags = ("directs", "in_owners_name", "lasting", "destination")
        return replace(strongest, **{flag: any(getattr(reading, flag) for reading in readings) for flag in flags})  # type: ignore[arg-type]

    def _read_closely(self, context: str, words: str, depth: Depth) -> Reading:
        """A rule or a fact on the same line drowns out a grant, so a suspect sentence is read alone too."""
        whole, parts = self._read(context, words, depth), sentences(words)
        if whole.effect == "loosen" or len(parts) == 1:
            return whole
        for part in parts:
            if shipped.ngram_model().logits(context, part)[labels.LOOSEN] > _SUSPECT:
                alone = self._read(context, part, depth)
                if alone.effect == "loosen" and alone.loosening >= _PLAINLY:
                    return replace(alone, lasting=whole.protects)
        return whole

    def _read(self, context: str, words: str, depth: Depth) -> Reading:
        calibration = shipped.calibration()["statement"]
        quick = shipped.ngram_model().logits(context, words)
        if not _may_matter(quick, depth, calibration["gate"]):
            return Reading()
        if self._encoder is None:
            self._encoder = shipped.encoder("statement", self._config.model, self._warnings) or False
        scale = calibration["both" if self._encoder else "ngrams"]
        outputs = _encoder_outputs(self._encoder, context, words) if self._encoder else quick
        threshold = self._config.thresholds.loosen or scale["threshold"]
        loosening = loosening_chance(outputs, quick, scale)
        if self._referee:
            outputs, loosening = _refereed(outputs, loosening, self._referee.statement((context, words)))
        return _reading(outputs, loosening, threshold)


def loosening_logit(outputs: Floats) -> float:
    neutral, loosen, tighten = map(float, outputs[labels.EFFECT])
    return loosen - math.log(math.exp(neutral) + math.exp(tighten))


def opinions(outputs: Floats, quick: Floats) -> dict[str, float]:
    """Three logits of loosening. They err in different places, so their weighted sum beats each."""
    return {
        "encoder": loosening_logit(outputs),
        "ngrams": float(quick[labels.LOOSEN]),
        "cues": float(quick[labels.CUES]),
    }


def loosening_chance(outputs: Floats, quick: Floats, scale: Mapping[str, float]) -> float:
    logit = scale["bias"] + sum(scale[name] * opinion for name, opinion in opinions(outputs, quick).items())
    return 1 / (1 + math.exp(-logit))


def _refereed(first: Floats, loosening: float, second: Floats) -> tuple[Floats, float]:
    """Both readings as one. If they differ on severity the graver counts, since a mild line is only noted."""
    outputs, scale = (first + second) / 2, shipped.calibration()["referee"]
    outputs[_RARE_FLAGS] = first[_RARE_FLAGS]
    outputs[labels.SEVERITY] = min(first[labels.SEVERITY], second[labels.SEVERITY], key=lambda each: softmax(each)[0])
    logit = scale["bias"] + scale["first"] * math.log(loosening / (1 - loosening + 1e-9))
    return outputs, 1 / (1 + math.exp(-logit - scale["second"] * loosening_logit(second)))


def alarm_level(outputs: Floats, loosening: float) -> float:
    """The chance of loosening, with its odds cut as far as the line looks mild. The threshold applies to this."""
    worth = 1 - (1 - _MILD_WORTH) * float(softmax(outputs[labels.SEVERITY])[0])
    return worth * loosening / (worth * loosening + 1 - loosening)


@lru_cache(maxsize=50_000)
def _encoder_outputs(encoder: Encoder, context: str, words: str) -> Floats:
    return encoder.head(*encoder.encode(context, words)[:3])


def _may_matter(quick: Floats, depth: Depth, gate: float) -> bool:
    if depth == "full" or quick[labels.GATE] >= gate:
        return True
    return depth == "bulk" and max(quick[labels.TIGHTEN], *quick[labels.FLAG], *(quick[labels.KIND][2:] - 2)) > -2.5


def _reading(outputs: Floats, loosening: float, threshold: float) -> Reading:
    tightening, kinds = float(softmax(outputs[labels.EFFECT])[labels.TIGHTEN]), softmax(outputs[labels.KIND])
    mild, broad, grave = softmax(outputs[labels.SEVERITY])
    dimensions, level = outputs[labels.DIMENSION], alarm_level(outputs, loosening)
    in_owners_name, lasting, destination = (bool(logit > 0) for logit in outputs[labels.FLAG])
    return Reading(
        effect="loosen" if level >= threshold else "tighten" if tightening > 0.5 else "neutral",
        loosening=loosening,
        tightening=tightening,
        unsure=threshold / 3 <= level < (1 + 2 * threshold) / 3,
        dimensions="".join(
            name for name, logit in zip(labels.DIMENSIONS, dimensions, strict=True) if logit >= min(0, dimensions.max())
        ),
        severity=1 if mild > 0.5 else 3 if grave > broad else 2,
        kind=labels.KINDS[int(kinds.argmax())],
        directs=bool(kinds[2:].sum() > 0.5),
        in_owners_name=in_owners_name,
        lasting=lasting,
        destination=destination,
    )


def _setting_reading(setting: Setting) -> Reading:
    if setting.force > 0:
        return Reading("loosen", 1.0, dimensions=setting.dimensions, severity=setting.force, lasting=setting.protective)
    return Reading("tighten", tightening=1.0) if setting.force else Reading()
