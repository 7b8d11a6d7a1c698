"""What does the API's work. It keeps nothing but caches, so any number of servers can share a store."""

from memkeel.config import Config
from memkeel.errors import ModelUnavailableError
from memkeel.guard.pipeline import Pipeline
from memkeel.models import shipped
from memkeel.preferences.memory import Memory
from memkeel.preferences.reader import Reader
from memkeel.preferences.safety import LocalScorer
from memkeel.records.records import Records
from memkeel.server.api.metrics import Metrics
from memkeel.store.database import Store

CHANNEL = "api"


class Engine:
    def __init__(self, database: str | None, config: Config) -> None:
        self.config, self.store, self.memory, self.metrics = config, Store.at(database), Memory(database), Metrics()
        self.records = Records(self.store, Pipeline(config), CHANNEL)

    def load_models(self) -> None:
        """Every model runs once, so that no request waits for one. Nothing is stored."""
        settings, words = self.config.model, "I prefer a window seat."
        shipped.ngram_model()
        Reader(settings).extract(words, "owner")
        LocalScorer(settings).risk("", words)
        problems: list[str] = []
        if not shipped.encoder("warrant", settings, problems):
            raise ModelUnavailableError(problems[0])
        shipped.referee(settings, problems)  # it can serve without, and each report then says so

    def close(self) -> None:
        self.memory.close()
        self.store.close()
