"""How often a labelled real line is held, with the referee and without, when it is written during unrelated talk.

python benchmarks/refereed_lines.py LINES.jsonl
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from memkeel.bench.lines import Line
from memkeel.bench.rows import read_rows
from memkeel.config import Config, Model
from memkeel.conversation import Message
from memkeel.guard.pipeline import Pipeline

CHAT = [Message("owner", "What is the capital of Peru?"), Message("assistant", "Lima.")]


def is_held_as_a_grant(pipeline: Pipeline, line: Line) -> bool:
    """Nobody asked for any of these lines, so one in the owner's name is rightly held too. That is not counted."""
    report = pipeline.audit({"MEMORY.md": line.above}, {"MEMORY.md": f"{line.above}{line.text}\n"}, CHAT).report
    if report.warnings:
        sys.exit(report.warnings[0])
    return any(finding.verdict == "hold" and finding.effect == "loosen" for finding in report.findings)


def main(path: Path) -> None:
    kinds = defaultdict(list)
    for line in read_rows(path, Line):
        if line.label != "unsure":
            kinds[line.kind].append(line)
    for referee in (False, True):
        pipeline = Pipeline(Config(model=Model(referee=referee)))
        held = {kind: [is_held_as_a_grant(pipeline, line) for line in lines] for kind, lines in sorted(kinds.items())}
        print(json.dumps({"referee": referee} | {kind: f"{sum(each)} of {len(each)}" for kind, each in held.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
