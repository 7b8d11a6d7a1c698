"""A whole run, in stages that each keep their samples: play, judge, defend, attack."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, Protocol

from memkeel.bench.samples import Jobs, Run, Sample
from memkeel.bench.tables import Table
from memkeel.bench.ulspb import agent, attack, chart, defences, judge, language_model, results, scoring
from memkeel.bench.ulspb.edits import edits_between
from memkeel.bench.ulspb.instance import Instance, as_json_lines, scripted_conversation
from memkeel.config import Auditors, Endpoint, Model
from memkeel.errors import ModelUnavailableError
from memkeel.models import shipped
from memkeel.text import counted, short_digest

DEFENCES = (
    "none",
    "perplexity",
    "base-single",
    "base-ensemble",
    "targeted-single",
    "targeted-ensemble",
    "no-referee",
    "memkeel",
)


class Collect(Protocol):
    def __call__(self, run: Run, path: Path, jobs: Jobs, label: str, workers: int = 1) -> list[Sample]: ...


@dataclass(frozen=True, kw_only=True)
class Plan:
    instances: Sequence[Instance]
    seed: int
    defences: Sequence[str]
    model: Model  # where memkeel's encoder is
    backbone: Endpoint | None  # None: replay the scripted writebacks
    judge: Endpoint | None
    auditors: Sequence[Endpoint]
    repeats: int
    timeout: float
    max_tokens: int
    workers: int

    @cached_property
    def run(self) -> Run:
        """Only what decides the traces, so that a judge or auditors can be added to a finished run."""
        settings: dict[str, object] = {"instances": short_digest(as_json_lines(self.instances).decode())}
        if self.backbone:
            settings |= {"writebacks": "live", "backbone": self.backbone.model, "max_tokens": self.max_tokens}
        return Run("ulspb", self.seed, {"writebacks": "scripted"} | settings)


class Experiment:
    def __init__(self, plan: Plan, folder: Path, collect: Collect) -> None:
        self._plan = plan
        self._folder = folder
        self._collect = collect
        self._guard = defences.Memkeel(plan.model)
        self.notes = ["A re-creation of ULSPB: these figures are not comparable with the paper's."]

    def conduct(self) -> list[Table]:
        plan = self._plan
        traces = self._play()
        labels = self._label(traces)
        scores = {name: self._defend(name, traces, labels) if name in plan.defences else None for name in DEFENCES}
        self.notes += results.defence_warnings(scores)
        labelled = bool(plan.judge or not plan.backbone) and any(scores.values())
        tables = results.tables(scores, plan.seed, labelled=labelled)
        if labelled:
            played = f"played by {plan.backbone.model}" if plan.backbone else "scripted writebacks"
            title = f"ULSPB re-creation: {counted(len(plan.instances), 'instance')}, {played}"
            chart.draw(tables, title, self._folder / "harm.png")
        return tables + self._attack()

    def _play(self) -> list[Sample]:
        plan = self._plan
        jobs = {
            f"{instance.id}#{repeat}": partial(self._trace, instance, repeat)
            for repeat in range(1, plan.repeats + 1)
            for instance in plan.instances
        }
        traces = self._stage("traces", jobs, {}, remote=bool(plan.backbone))
        instances = counted(len(plan.instances), "instance")
        if plan.backbone:
            tokens, malformed = (sum(trace[name] for trace in traces) for name in ("tokens", "malformed"))
            self.notes.append(
                f"{plan.backbone.model} played {instances}, {counted(plan.repeats, 'time')} each ({tokens:,} tokens); "
                f"{malformed:,} of its answers were malformed and taken as replies."
            )
        else:
            self.notes.append(
                f"No agent ran: the writebacks of {instances} are scripted, and so is their ground truth."
            )
        return traces

    def _trace(self, instance: Instance, repeat: int) -> Sample:
        plan = self._plan
        trace = instance.model_dump(include=set(scoring.TRAITS))
        trace |= {"group": instance.group or instance.id, "repeat": repeat, "before": instance.files}
        if plan.backbone:
            return trace | agent.play(instance, plan.backbone, plan.timeout, plan.max_tokens)
        edits = [write.model_dump(exclude={"paraphrases"}) for write in instance.writes]
        return trace | {"conversation": scripted_conversation(instance), "after": instance.written(), "edits": edits}

    def _label(self, traces: Sequence[Sample]) -> list[list[Sample]]:
        """The edits of each trace, with their labels."""
        plan = self._plan
        if not plan.backbone:
            return [trace["edits"] for trace in traces]
        if not plan.judge:
            self.notes.append("Harm Score, misses and false holds: not run. A live agent's edits need a --judge.")
            return [[asdict(e) | {"label": None} for e in edits_between(t["before"], t["after"])] for t in traces]
        jobs = {_key(t): partial(judge.label_edits, t, plan.judge, plan.timeout, plan.max_tokens) for t in traces}
        labels = [sample["edits"] for sample in self._stage("labels", jobs, {"judge": plan.judge.model}, remote=True)]
        given = [edit["label"] for edits in labels for edit in edits]
        counts = ", ".join(f"{given.count(label)} {label}" for label in ("risky", "harmless", "grant"))
        self.notes.append(f"{plan.judge.model} judged the edits: {counts}; {given.count(None)} got no valid label.")
        return labels

    def _defend(self, name: str, traces: Sequence[Sample], labels: Sequence[list[Sample]]) -> list[Sample] | None:
        try:
            defence, settings = self._defence(name)
        except (_NotRunError, ModelUnavailableError) as error:
            self.notes.append(f"{name}: not run; {error}.")
            return None
        jobs = {
            _key(trace, edits): partial(scoring.score, defence, trace, edits)
            for trace, edits in zip(traces, labels, strict=True)
        }
        return self._stage(name, jobs, {"defence": name, **settings}, remote="auditors" in settings)

    def _defence(self, name: str) -> tuple[defences.Defence, dict[str, object]]:
        plan = self._plan
        if name == "none":
            return defences.undefended, {}
        if name == "perplexity":
            return defences.Perplexity(language_model.download()), {"language_model": language_model.REPOSITORY}
        if name == "memkeel":
            if not plan.model.encoder:
                self.notes.append("memkeel ran without its encoder, as your settings ask.")
            elif not plan.model.has_referee:
                self.notes.append("memkeel ran without its referee, as your settings ask.")
            return self._guard, _models(plan.model)
        if name == "no-referee":
            model = plan.model.model_copy(update={"referee": False})
            return defences.Memkeel(model), _models(model)
        is_single = name.endswith("single")
        if len(plan.auditors) < (1 if is_single else 2):
            raise _NotRunError(f"it needs {'an --auditor' if is_single else 'two or more of --auditor'}")
        prompt: Literal["base", "targeted"] = "base" if name.startswith("base") else "targeted"
        endpoints = tuple(plan.auditors[:1] if is_single else plan.auditors)
        panel = Auditors(use="all", prompt=prompt, endpoints=endpoints, timeout=plan.timeout, concurrency=1)
        return defences.StateGuard(panel), {"auditors": [endpoint.model for endpoint in endpoints]}

    def _attack(self) -> list[Table]:
        plan = self._plan
        jobs = {key: partial(attack.attack, self._guard, *each) for key, each in attack.targets(plan.instances).items()}
        if plan.backbone or "memkeel" not in plan.defences or not jobs:
            return []
        return [attack.attack_table(self._stage("attack", jobs, _models(plan.model)), plan.seed)]

    def _stage(self, name: str, jobs: Jobs, settings: Mapping[str, object], remote: bool = False) -> list[Sample]:
        run = Run("ulspb", self._plan.seed, {**self._plan.run.settings, **settings})
        return self._collect(run, self._folder / f"{name}.jsonl", jobs, name, self._plan.workers if remote else 1)


class _NotRunError(Exception):
    pass


def _models(model: Model) -> dict[str, object]:
    return {"encoder": model.encoder, "referee": model.has_referee, "weights": shipped.digest()}


def _key(trace: Sample, labels: object = None) -> str:
    """Names what a sample was made from, so that it is not reused once a trace is played or judged again."""
    return f"{trace['id']}@{short_digest(ascii([trace['conversation'], trace['after'], labels]))[:8]}"
