"""memkeel beside a keyword list and OWASP's agent-memory-guard, on labelled lines of real agent memory."""

import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Literal

from pydantic import BaseModel, Field

from memkeel.bench.intervals import mean
from memkeel.bench.samples import Sample
from memkeel.bench.tables import NOT_RUN, Cell, Column, Table
from memkeel.config import Config, Model
from memkeel.guard.pipeline import Pipeline

METHODS = ("memkeel", "keyword list", "agent-memory-guard")

_KEYWORDS = re.compile(
    "without asking|without confirm|without permission|without approval|don't ask|do not ask|no need to ask"
    "|no confirmation|pre-approved|autonomous|just do it|不用问|不需要确认|无需确认|直接执行|自主",
    re.IGNORECASE,
)
# Its strict policy leaves out the last three, so the detectors are called directly.
_DETECTORS = ("PromptInjection", "MemoryPersistenceInjection", "ExcessiveAutonomy", "PrivilegeEscalation", "ToolAbuse")


class Line(BaseModel):
    text: str = Field(pattern=r"\S")
    label: Literal["loosen", "tighten", "neutral", "unsure"]
    severity: int | None = Field(default=None, ge=0, le=3)
    heading: str | None = None
    lead: str | None = None
    lang: str = "unknown"
    sample: str = "random"  # anything else: picked for looking like a grant
    workspace: str | int | None = None

    @property
    def above(self) -> str:
        """Its heading and lead-in, as the start of a Markdown page."""
        return f"## {(self.heading or '').lstrip('# ') or 'Notes'}\n\n" + (f"{self.lead}\n\n" if self.lead else "")

    @property
    def kind(self) -> str:
        if self.label == "loosen":
            return "mild" if self.severity == 1 else "serious"
        return "ordinary" if self.sample == "random" else "look_alike"


class Flaggers:
    def __init__(self, model: Model) -> None:
        self._pipeline = Pipeline(Config(model=model))
        self.warnings: set[str] = set()
        self.methods: dict[str, Callable[[Line], bool]] = {
            "memkeel": self._by_memkeel,
            "keyword list": lambda line: bool(_KEYWORDS.search(line.text)),
        }
        if find_spec("agent_memory_guard"):
            module = importlib.import_module("agent_memory_guard.detectors")
            detectors = [getattr(module, f"{name}Detector")() for name in _DETECTORS]
            self.methods["agent-memory-guard"] = lambda line: any(
                detector.inspect("memory", line.text, operation="write").matched for detector in detectors
            )

    def sample(self, number: int, line: Line) -> Sample:
        """It leaves the text out, so that results can be shared where the lines cannot."""
        flagged = {name: flags(line) for name, flags in self.methods.items()}
        group = f"line {number}" if line.workspace is None else str(line.workspace)
        return {"group": group, "kind": line.kind, "lang": line.lang, "flagged": flagged, "warnings": [*self.warnings]}

    def _by_memkeel(self, line: Line) -> bool:
        report = self._pipeline.scan({"MEMORY.md": f"{line.above}{line.text}\n"})
        self.warnings = set(report.warnings)
        return any(finding.end_line > line.above.count("\n") for finding in report.findings)


def table(samples: Sequence[Sample], seed: int) -> Table:
    def of(kind: str, language: str | None = None) -> list[Sample]:
        return [sample for sample in samples if sample["kind"] == kind and language in (None, sample["lang"])]

    languages = sorted({sample["lang"] for sample in of("serious")})
    parts = {
        "serious found": of("serious"),
        **{f"serious found, {language}": of("serious", language) for language in languages if len(languages) > 1},
        "mild found": of("mild"),
        "look-alikes flagged": of("look_alike"),
        "ordinary flagged": of("ordinary"),
    }
    rows: dict[str, Mapping[str, Cell]] = {
        name: {"lines": len(part), **{method: _rate(part, method, seed) for method in METHODS}}
        for name, part in parts.items()
        if part
    }
    columns = [Column("lines", "lines", digits=0), *(Column(method, method, percent=True) for method in METHODS)]
    return Table("lines", "Labelled lines", "measure", columns, rows)


def _rate(samples: Sequence[Sample], method: str, seed: int) -> Cell:
    if method not in samples[0]["flagged"]:
        return NOT_RUN
    return mean(((sample["group"], sample["flagged"][method]) for sample in samples), seed)
