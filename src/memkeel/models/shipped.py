"""The shipped models, loaded on first use and shared by every guard in the process."""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from memkeel.config import Model
from memkeel.errors import ModelUnavailableError
from memkeel.models.assemble import WEIGHTS
from memkeel.models.encoder import Encoder, Floats
from memkeel.models.ngrams import features
from memkeel.models.referee import assemble as referee_files
from memkeel.models.referee.runtime import RefereeModel

_Loaded = TypeVar("_Loaded")

_RETRY_SECONDS = 300
_failures: dict[tuple[str, Path | None], tuple[float, str]] = {}
_fetching = threading.Lock()  # held while the referee is prepared in the background


class NgramModel:
    """One linear model for each output of the statement model."""

    def __init__(self) -> None:
        with np.load(WEIGHTS / "ngrams.npz") as stored:
            self._weights, self._scales, self._bias = stored["weights"], stored["scales"], stored["bias"]

    def logits(self, context: str, words: str) -> Floats:
        buckets, values = features(context, words)
        return np.asarray(values @ self._weights[buckets] * self._scales + self._bias, np.float32)


@cache
def ngram_model() -> NgramModel:
    return NgramModel()


@cache
def calibration() -> dict[str, Any]:
    return dict(json.loads((WEIGHTS / "calibration.json").read_text("utf-8")))


@cache
def digest() -> str:
    """Names the shipped weights and thresholds."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(WEIGHTS.iterdir()))).hexdigest()[:12]


def encoder(adapter: str, settings: Model, warnings: list[str]) -> Encoder | None:
    """The encoder with this adapter, or None and a warning."""
    found: Encoder | str = "the encoder is turned off in the settings"
    if settings.encoder:
        found = _or_reason("encoder", settings.folder, lambda: _encoder(adapter, settings.folder))
    if not isinstance(found, str):
        return found
    warnings.append(f"{found}; only the n-gram model judged, which misses more and cannot read a grant")
    return None


def referee(settings: Model, warnings: list[str]) -> RefereeModel | None:
    """The referee, or None. There is a warning unless the settings do without it."""
    if not settings.has_referee:
        return None
    found: RefereeModel | str = "the referee is still being downloaded"
    if not _fetching.locked() or referee_files.is_prepared():
        found = _or_reason("referee", settings.referee_folder, lambda: _referee(settings.referee_folder))
    if not isinstance(found, str):
        return found
    warnings.append(f"{found}; the smaller models alone judged the close calls, and err more")
    return None


def fetch_referee(settings: Model) -> None:
    """Prepare its files in the background. Until they are ready, audits go on without it."""

    def fetch() -> None:
        try:
            _or_reason("referee", settings.referee_folder, lambda: referee_files.prepared(settings.referee_folder))
        finally:
            _fetching.release()

    if settings.has_referee and not referee_files.is_prepared() and _fetching.acquire(blocking=False):
        threading.Thread(target=fetch, daemon=True).start()


def _or_reason(name: str, folder: Path | None, load: Callable[[], _Loaded]) -> _Loaded | str:
    """A failed download is not retried on every call."""
    failed_at, reason = _failures.get((name, folder), (-np.inf, ""))
    if time.monotonic() - failed_at > _RETRY_SECONDS:
        try:
            return load()
        except ModelUnavailableError as error:
            _, reason = _failures[name, folder] = time.monotonic(), str(error)
    return reason


@cache
def _encoder(adapter: str, folder: Path | None) -> Encoder:
    return Encoder(adapter, folder)


@cache
def _referee(folder: Path | None) -> RefereeModel:
    return RefereeModel(folder)
