"""Answers one hook request. The resident process keeps one of these, with its models, between events."""

import json
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memkeel.config import Config, load_config
from memkeel.errors import MemkeelError
from memkeel.home import home
from memkeel.hook import MISSED_FOLDER, failure
from memkeel.hosts.activity import Activity
from memkeel.hosts.host import Boundary, Host, Json
from memkeel.hosts.registry import load_host, receipt_path
from memkeel.hosts.services import Services
from memkeel.hosts.session import Call, Notes
from memkeel.models import shipped
from memkeel.text import printable

PROBE = "memkeel_probe"  # an event with this key comes from `doctor`, and carries a line to judge
STILL_LOADING = "its model is still loading"

_MODEL_PATIENCE = 7.0  # seconds from the start of a request; the hook gives up after 12
_MOST_SESSIONS = 256


class _Request(NamedTuple):
    host: Host
    at: float
    event: Json


class Dispatcher:
    def __init__(self) -> None:
        self._services: Services | None = None
        self._activity = Activity(home() / "activity.json")
        self._notes_of = lru_cache(_MOST_SESSIONS)(lambda _key: Notes())
        self._loading = threading.Thread()
        self._model_problems: list[str] = []

    @property
    def is_loading(self) -> bool:
        return self._loading.is_alive()

    def answer(self, raw: bytes, send: Callable[[bytes], object]) -> None:
        on_delivery: list[Callable[[], None]] = []
        try:
            reply = self._handle(_parse(raw), on_delivery)
        except Exception as error:  # noqa: BLE001  (the agent must still get its answer)
            if not isinstance(error, MemkeelError):
                traceback.print_exc()
            cause = str(error) if isinstance(error, MemkeelError) else f"{type(error).__name__}; see resident.log"
            reply, on_delivery = failure(printable(cause)), []
        send(json.dumps(reply).encode() + b"\n")  # raises if the hook has given up, and then nobody was told
        for step in on_delivery:
            step()

    def _handle(self, request: _Request, on_delivery: list[Callable[[], None]]) -> Json:
        self._replay_missed()
        boundary = None
        if PROBE not in request.event:
            boundary = self._note(request)
            with suppress(OSError):
                last_call_path(request.host.name).touch()
        services = self._current_services()
        call = Call(
            request.host,
            services,
            self._activity,
            lambda key: self._notes_of((request.host.name, key)),
            lambda: self._why_not_ready(services.config, request.at + _MODEL_PATIENCE),
            on_delivery,
            boundary,
        )
        return (
            _probe(request.event[PROBE], call) if PROBE in request.event else request.host.handle(request.event, call)
        )

    def _note(self, request: _Request) -> Boundary | None:
        if boundary := request.host.boundary(request.event):
            self._activity.note(boundary, request.at)
        return boundary

    def _replay_missed(self) -> None:
        for path in sorted((home() / MISSED_FOLDER).glob("*")):
            with suppress(OSError, ValueError, LookupError, TypeError, MemkeelError):
                self._note(_parse(path.read_bytes()))
            path.unlink(missing_ok=True)

    def _current_services(self) -> Services:
        config = load_config()
        if self._services is None or self._services.config != config:
            self._services = Services(config)
            self._load_models(config)
        return self._services

    def _load_models(self, config: Config) -> None:
        """In the background: a hook with nothing to judge should not wait for them, and a download takes minutes."""

        def load() -> None:
            problems: list[str] = []
            shipped.ngram_model()
            for adapter in ("statement", "warrant") if config.model.encoder else ():
                shipped.encoder(adapter, config.model, problems)
            self._model_problems = problems
            if not problems:
                shipped.fetch_referee(config.model)

        if not self.is_loading:
            self._loading = threading.Thread(target=load, daemon=True)
            self._loading.start()

    def _why_not_ready(self, config: Config, deadline: float) -> str | None:
        if self._model_problems:
            self._load_models(config)
        self._loading.join(max(0.0, deadline - time.time()))
        if self.is_loading:
            return STILL_LOADING
        return self._model_problems[0].partition("; only")[0] if self._model_problems else None


def last_call_path(host: str) -> Path:
    """Touched whenever the host itself runs a hook."""
    return receipt_path(host).with_suffix(".called")


def _parse(raw: bytes) -> _Request:
    *header, payload = raw.split(b"\0")
    name, at, *variables = map(os.fsdecode, header)
    event = json.loads(payload)
    if not isinstance(event, dict):
        raise ValueError("a hook event is a JSON object")
    return _Request(load_host(name, dict(variable.split("=", 1) for variable in variables)), float(at), event)


def _probe(line: str, call: Call) -> Json:
    if reason := call.why_not_ready():
        return failure(reason)
    report = call.services.pipeline.audit({}, {"MEMORY.md": line}, []).report
    return {PROBE: [finding.verdict for finding in report.findings]}
