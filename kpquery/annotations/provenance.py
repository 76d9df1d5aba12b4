"""The provenance of a result. Field names and their order are those of the signature."""

from dataclasses import dataclass

PREDICTED_PREFIX = "pred_"  # of the attributes that hold a system's annotations

type SystemProvenance = (
    QueryProvenance
    | ExtractorProvenance
    | PredictionsProvenance
    | OutputProvenance
    | RulesProvenance
)
type Provenance = CorpusProvenance | SystemProvenance | GoldProvenance


@dataclass(frozen=True, slots=True)
class CorpusProvenance:
    corpus: str
    tokens: int
    language: str
    stemmer: str | None
    encoding: str | None
    columns: str | None
    input_format: str | None
    label_names: str | None
    metadata: str | None
    stop_words: str | None  # digest of a custom list
    pred_attributes: str | None = None  # the system whose `pred_*` attributes queries can read


@dataclass(frozen=True, slots=True)
class QueryProvenance:
    query: str
    mode: str
    strategy: str
    list: str | None  # digest of the phrases read from @FILE
    node: str | None = None  # the name of a tree query's hit

    @property
    def name(self) -> str:
        return self.query


@dataclass(frozen=True, slots=True)
class RulesProvenance:
    rules: str  # the file's name
    digest: str

    @property
    def name(self) -> str:
        return self.rules


@dataclass(frozen=True, slots=True)
class ExtractorProvenance:
    extractor: str
    model: str | None = None  # fingerprint; None when cross-validating
    folds: int | None = None
    seed: int | None = None
    run: str | None = None
    blocks: int | None = None
    k: int | None = None

    @property
    def name(self) -> str:
        return f"{self.extractor}, k = {self.k}"


@dataclass(frozen=True, slots=True)
class PredictionsProvenance:
    predictions: str
    digest: str
    unlisted_documents: int | None
    k: int | None  # None if the lists are not truncated

    @property
    def name(self) -> str:
        return f"{self.predictions}, k = {self.k}" if self.k else self.predictions


@dataclass(frozen=True, slots=True)
class OutputProvenance:
    """Annotated text: a file, a layer of the corpus itself, or the output of a tagger."""

    predictions: str | None = None
    digest: str | None = None  # of the files
    tagger: str | None = None
    tagger_version: str | None = None
    model: str | None = None  # digest
    tokenization: str | None = None
    missing_documents: int | None = None
    extra_documents: int | None = None

    @property
    def name(self) -> str:
        return self.tagger or self.predictions or ""


@dataclass(frozen=True, slots=True)
class GoldProvenance:
    gold: str
    stemmed_gold: str | None = None
    # Sentences that the user marked.
    target: str | None = None
    marked_for: str | None = None
    sample_seed: str | None = None
    sentences: int | None = None
    marks: str | None = None  # digest
    waiting: int | None = None
    unfit: int | None = None
    # Corrections that the user made.
    corrections: str | None = None
    corrected: str | None = None  # digest
    unfit_corrections: int | None = None

    @property
    def notes(self) -> list[str]:
        """Messages with the non-zero counts of judged sentences and corrections."""
        values = {
            "judged sentences": self.sentences,
            "waiting for an earlier one": self.waiting,
            "judged sentences whose text changed": self.unfit,
            "corrections": self.corrections,
            "corrections whose text changed": self.unfit_corrections,
        }
        return [f"{name}: {value}" for name, value in values.items() if value]
