"""The referee on onnxruntime."""

from pathlib import Path

import numpy as np

from memkeel.errors import ModelUnavailableError
from memkeel.models.encoder import Floats, session
from memkeel.models.packing import GRAPH_FILE, WordTable
from memkeel.models.referee import base
from memkeel.models.referee.assemble import PIECES_FILE, prepared


class RefereeModel:
    def __init__(self, source: Path | None) -> None:
        words, network = prepared(source)
        try:
            self._tokenizer = base.Tokenizer((words / PIECES_FILE).read_bytes())
            self._words, self._network = WordTable(words, base.WIDTH), session(network / GRAPH_FILE)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelUnavailableError(f"the cached referee is damaged; delete {words.parent} ({error})") from error

    def logits(self, speaker: base.Speaker, said: tuple[str, str], note: tuple[str, str]) -> Floats:
        ids = self._tokenizer.encode(speaker, said, note)
        places = np.arange(len(ids), dtype=np.int64)
        feed = {
            "vectors": self._words.vectors(ids),
            "first_distance": np.array([base.LONGEST - len(ids)], np.int64),
            "last_distance": np.array([base.LONGEST + len(ids)], np.int64),
            "apart": np.tile(places[:, None] - places + len(ids), (base.HEADS, 1, 1)),
        }
        outputs: Floats = self._network.run(None, feed)[0][0]
        return outputs[base.COLUMNS[speaker]]
