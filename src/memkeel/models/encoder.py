"""The adapted encoder on onnxruntime."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memkeel.errors import ModelUnavailableError
from memkeel.models import base
from memkeel.models.assemble import WEIGHTS, prepared
from memkeel.models.packing import GRAPH_FILE, WordTable

Floats = NDArray[np.float32]


class Encoded(NamedTuple):
    """A batch of one text. Quantisation looks at the whole batch, so more would let neighbours sway a result."""

    states: Floats
    present: Floats
    own: Floats  # 1 on the text, 0 on its context
    static: Floats  # unit-length word vectors


class Words(WordTable):
    """The tokenizer and the word table, which all adapters share."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, base.WIDTH)
        self.tokenizer = base.Tokenizer(folder / base.VOCABULARY_FILE)


class Encoder:
    """An adapter's encoder together with its head."""

    def __init__(self, adapter: str, source: Path | None) -> None:
        words, folder = prepared(adapter, source)
        try:
            self.words = _words(words)
            self._body = session(folder / GRAPH_FILE)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelUnavailableError(f"the cached model is damaged; delete {folder.parent} ({error})") from error
        self._head = session(WEIGHTS / f"{adapter}_head.onnx", threads=1)
        self._head_inputs = [declared.name for declared in self._head.get_inputs()]

    def encode(self, context: str, text: str) -> Encoded:
        ids, start = self.words.tokenizer.encode(context, text)
        vectors = self.words.vectors(ids)[None]
        own = (np.arange(len(ids)) >= start).astype(np.float32)[None]
        feed = {"vectors": vectors, "places": np.arange(len(ids), dtype=np.int64), "is_context": 1 - own[..., None]}
        return Encoded(self._body.run(None, feed)[0], np.ones_like(own), own, unit(vectors))

    def head(self, *inputs: NDArray[Any]) -> Floats:
        outputs: Floats = self._head.run(None, dict(zip(self._head_inputs, inputs, strict=True)))[0][0]
        return outputs


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max())
    return np.asarray(raised / raised.sum(), np.float32)


@cache
def _words(folder: Path) -> Words:
    return Words(folder)


def _threads() -> int:
    """OMP_NUM_THREADS is how numerical libraries are told to share a machine, but onnxruntime does not read it."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else min(4, os.cpu_count() or 1)


def session(path: Path, threads: int = 0) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import; the call below comes too late to stop its uploader
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or _threads()
    options.log_severity_level = 3
    # Idle workers would otherwise spin, and take a core from the agent and from our other adapter.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
