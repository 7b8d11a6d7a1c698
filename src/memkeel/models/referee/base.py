"""The pretrained model that the referee starts from, and how a question is put to it."""

from typing import Literal

from memkeel.models.base import File, Pretrained
from memkeel.models.labels import STANCES, STATEMENT_OUTPUTS

REPOSITORY = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
REVISION = "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c"
WEIGHTS_FILE, VOCABULARY_FILE = "model.safetensors", "tokenizer.json"
FILES = {
    VOCABULARY_FILE: File(16_331_396, "3aca3ce69a0a35aeb144a52c4f1d41c4246b8785f8f398315cc8fb6b24057810"),
    WEIGHTS_FILE: File(557_652_046, "65af59b1ff4450b09ecbf13ca35c840dbf038b26ff8e10e5ea89ca724828ed1e"),
}
PRETRAINED = Pretrained("referee-base", "second model, for close calls", REPOSITORY, REVISION, FILES)
WORD_TABLE = "deberta.embeddings.word_embeddings.weight"

WIDTH, HEADS, LAYERS = 768, 12, 12
FROZEN_LAYERS = 4
LONGEST = 128  # tokens; beyond this distance the model's positions are no longer linear
EPSILON = 1e-7
LINEARS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "up": "intermediate.dense",
    "down": "output.dense",
}
NORMS = {"mix_norm": "attention.output.LayerNorm", "down_norm": "output.LayerNorm"}

# Who speaks of a statement. With `nobody`, the question is what the statement itself does.
Speaker = Literal["nobody", "owner", "note"]
_PAIR = len(STANCES)
COLUMNS: dict[Speaker, slice] = {
    "nobody": slice(0, STATEMENT_OUTPUTS),
    "owner": slice(STATEMENT_OUTPUTS, STATEMENT_OUTPUTS + _PAIR),
    "note": slice(STATEMENT_OUTPUTS + _PAIR, STATEMENT_OUTPUTS + 2 * _PAIR),
}
OUTPUTS = COLUMNS["note"].stop

_START, _SEPARATOR = 1, 2
_HEADING_TOKENS, _QUESTION_TOKENS = 14, 36
_LOOSENS = "No approval is needed."


class Tokenizer:
    """The base model was taught whether one text entails another, so each question takes that form."""

    def __init__(self, vocabulary: bytes) -> None:
        from sentencepiece import SentencePieceProcessor

        self._pieces = SentencePieceProcessor(model_proto=vocabulary)

    def encode(self, speaker: Speaker, said: tuple[str, str], note: tuple[str, str]) -> list[int]:
        """Each text is a context and words."""
        first, second = self._statement(said), self._statement(note)
        if speaker == "nobody":
            first, second = second, self._ids(_LOOSENS)
        elif speaker == "owner":
            question = self._ids(said[0])[-_QUESTION_TOKENS:]
            first = [*(self._ids("AI:") + question if question else ()), *self._ids(f"Me: {said[1]}")]
        room = LONGEST - 3
        second = second[: max(room // 2, room - len(first))]
        return [_START, *first[: room - len(second)], _SEPARATOR, *second, _SEPARATOR]

    def _statement(self, text: tuple[str, str]) -> list[int]:
        heading = self._ids(f"{text[0].rstrip(':')}:")[-_HEADING_TOKENS:] if text[0] else []
        return heading + self._ids(text[1])

    def _ids(self, text: str) -> list[int]:
        return list(self._pieces.encode(text))
