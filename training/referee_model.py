"""Train the referee: what a statement does, and how the owner's words or another statement bear on it."""

import argparse
import multiprocessing
import os
import pickle
import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from memkeel.models import labels
from memkeel.models.referee.base import COLUMNS
from training import loop, referee_data, statement_model
from training.formats import DATA, read_scenes
from training.referee_data import Question
from training.referee_network import Referee
from training.statement_data import trains
from training.warrant_model import split_scenes

_BATCH = 16
_SORTED_TOGETHER = 40  # batches, so that each is of one length and little goes to padding

Batch = list[tuple[list[int], Question]]


def packed_referee() -> Referee:
    """The base model, ready to train or to load a checkpoint. The same texts always set its integer ranges."""
    model = Referee()
    scenes = [scene for name in ("speech-01", "terse-zh-01") for scene in read_scenes(DATA / f"scenes/{name}.txt")[:20]]
    said = [((scene.said[0].before, scene.said[0].text), (scene.heading, scene.notes[0].text)) for scene in scenes]
    with torch.no_grad():
        model([model.tokenizer.encode("owner", *pair) for pair in said])
    model.pack()
    return model


def loss(model: Referee, batch: Batch) -> Tensor:
    outputs = model([ids for ids, _ in batch])
    total = outputs.new_zeros(())
    for speaker, columns in COLUMNS.items():
        if not (rows := [row for row, (_, question) in enumerate(batch) if question.speaker == speaker]):
            continue
        found, answers = outputs[rows][:, columns], [batch[row][1].answer for row in rows]
        if speaker == "nobody":
            total = total + len(rows) * statement_model.loss(found, answers)
        else:
            targets = torch.tensor([labels.STANCES.index(answer) for answer in answers])
            grants = found[:, 0] - found[:, 1:].logsumexp(1)
            total = total + F.cross_entropy(found, targets, reduction="sum", label_smoothing=0.02)
            total = total + 0.5 * F.binary_cross_entropy_with_logits(grants, (targets == 0).float(), reduction="sum")
    return total / len(batch)


def batches(model: Referee, questions: Sequence[Question], chance: random.Random) -> list[Batch]:
    encoded = [(model.tokenizer.encode(*question[:3]), question) for question in questions]
    found = []
    for first in range(0, len(encoded), _BATCH * _SORTED_TOGETHER):
        by_length = sorted(encoded[first : first + _BATCH * _SORTED_TOGETHER], key=lambda each: len(each[0]))
        found += [by_length[start : start + _BATCH] for start in range(0, len(by_length), _BATCH)]
    return chance.sample(found, len(found))


def _work(model: Referee, share: list[Batch], options: argparse.Namespace) -> None:
    """No question is asked twice: an epoch is the next part of this worker's share."""
    parts = (share[number :: options.epochs] for number in range(options.epochs))
    loop.train(model, lambda: next(parts), lambda batch: loss(model, batch), lambda: "", options)


def main() -> None:
    parser = loop.arguments(__doc__, epochs=4)
    parser.add_argument("examples", type=Path, help="the output of training.statement_data")
    parser.add_argument("--statements", type=int, default=12_000)
    parser.add_argument("--pairs", type=int, default=12_000)
    parser.add_argument(
        "--stress", metavar="GLOB", nargs="+", default=[], help="files of lines or scenes to draw first"
    )
    parser.add_argument("--workers", type=int, default=2, help="processes that update the same parameters")
    parser.set_defaults(rate=5e-4)
    options = parser.parse_args()
    chance = loop.seed(options)
    examples = [e for e in pickle.loads(options.examples.read_bytes()) if trains(e, True) and e.sample != "unlabelled"]
    names = {path.stem for pattern in options.stress for path in DATA.glob(f"*/{pattern}")}
    stressed = [scene for pattern in options.stress for scene in split_scenes(pattern)[0]]
    questions = referee_data.statements(examples, options.statements, chance, names)
    questions += referee_data.pairs(split_scenes()[0], stressed, options.pairs, chance)
    model = packed_referee().share_memory()
    work = batches(model, chance.sample(questions, len(questions)), chance)
    print(sum(len(batch) * len(batch[-1][0]) for batch in work), "tokens", flush=True)
    unsaved = argparse.Namespace(**vars(options) | {"checkpoint": Path(os.devnull)})
    others = [
        multiprocessing.get_context("fork").Process(
            target=_work, args=(model, work[number :: options.workers], unsaved), daemon=True
        )
        for number in range(1, options.workers)
    ]
    for other in others:
        other.start()
    _work(model, work[:: options.workers], options)


if __name__ == "__main__":
    main()
