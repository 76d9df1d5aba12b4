"""Blind rating: judges select the relevant phrases without knowing which system produced them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from kpquery.annotations.provenance import CorpusProvenance
from kpquery.errors import KpqueryError
from kpquery.judging import spreadsheets
from kpquery.judging.rating_report import RatingReport
from kpquery.judging.spreadsheets import NO, YES, ImportSummary, RowError, SheetPaths, SheetRow
from kpquery.judging.study_design import format_fingerprint
from kpquery.options import DEFAULT_TARGET
from kpquery.scoring.signature import format_signature
from kpquery.util.sampling import shuffle_items
from kpquery.workspace import studies
from kpquery.workspace.database import Connection, get_database_path, open_transaction
from kpquery.workspace.fingerprints import Fingerprints
from kpquery.workspace.judgement_store import JudgementStore, normalize_name
from kpquery.workspace.studies import RatingKey, Ratings, StudyDesign, StudyDocument

_ROW_KIND = "rating"
_SHEET_COLUMNS = ("document", "title", "opening", "keywords", "phrase", "verdict", "judge", "id")
_CODES_BY_RATING = {True: YES, False: NO, None: None}


class Study:
    """Saved on the first rating, export or import. A document `index` refers to `handouts`."""

    def __init__(
        self,
        judgement_store: JudgementStore,
        design: StudyDesign,
        provenance: CorpusProvenance,
        encodings: Sequence[str],
    ) -> None:
        self.design, self.handouts, self.name = design, design.handouts, design.digest
        self._judgement_store, self._provenance = judgement_store, provenance
        self._encodings, self._ratings = encodings, self._load_ratings()

    @property
    def judges(self) -> list[str]:
        return sorted({judge for judge, _, _ in self._ratings})

    def resolve_judge(self, name: str) -> str:
        """Return the stored spelling of the judge `name`, such as `Ana` for `ana`."""
        return _register_judge(name, {_fold_name(judge): judge for judge in self.judges})

    def shuffle_lists(self, judge: str, index: int) -> list[list[str]]:
        """Shuffle the lists of document `index` and their phrases, to hide systems and ranks."""
        lists, seeds = self.handouts[index].phrase_lists, (self.name, _fold_name(judge), index)
        order = shuffle_items(range(len(lists)), *seeds)
        return [shuffle_items(lists[system], *seeds, salt) for salt, system in enumerate(order)]

    def get_rating(self, judge: str, index: int, phrase: str) -> bool | None:
        return self._ratings.get((judge, index, phrase))

    def is_finished(self, judge: str, index: int) -> bool:
        phrases = self.handouts[index].phrases
        return all((judge, index, phrase) in self._ratings for phrase in phrases)

    def find_next_unfinished(self, judge: str, start_index: int = 0) -> int | None:
        document_count = len(self.handouts)
        indices = ((start_index + step) % document_count for step in range(document_count))
        return next((index for index in indices if not self.is_finished(judge, index)), None)

    def rate(self, judge: str, document: int, verdicts: Mapping[str, bool | None]) -> None:
        """Store whether each phrase of `verdicts` is relevant. None withdraws a rating."""
        if unknown_phrases := set(verdicts) - set(self.handouts[document].phrases):
            raise KpqueryError(f"{min(unknown_phrases)!r} is not a phrase of document {document}")
        judge = self.resolve_judge(judge)
        changes = {(judge, document, phrase): value for phrase, value in verdicts.items()}
        with open_transaction() as connection:
            studies.add_ratings(connection, self._save_design(connection), changes.items())
        ratings = self._ratings | changes
        self._ratings = {key: value for key, value in ratings.items() if value is not None}

    def report(self) -> RatingReport:
        self._ratings = self._load_ratings()  # another process may have added ratings
        lists = [handout.phrase_lists for handout in self.handouts]
        return RatingReport(list(self.design.signatures), lists, self._ratings, self.design.seed)

    @property
    def changed_documents(self) -> list[str]:
        """The names of the documents whose rated text is no longer in the corpus."""
        versions = self._judgement_store.versions
        changed = _exclude_documents(self.handouts, versions.fingerprints)
        if changed:  # the study may have been designed in tokenization 1
            changed = _exclude_documents(changed, versions.old_fingerprints)
        return [handout.name for handout in changed]

    @property
    def signature(self) -> str:
        target = None if self.design.target == DEFAULT_TARGET else self.design.target
        identity = {"target": target, "study": self.name, "seed": self.design.seed}
        counts = {"documents": len(self.handouts), "changed": len(self.changed_documents) or None}
        return format_signature(self._provenance, identity, counts)

    def to_dict(self) -> dict[str, Any]:
        design = {"documents": len(self.handouts), "runs": self.design.signatures}
        status = {"changed": self.changed_documents, "signature": self.signature}
        return {"study": self.name} | design | self.report().to_dict() | status

    def export_sheet(self, file: str | Path, judge: str = "") -> int:
        """Write each document's phrases to `file` as one shuffled list; return the row count."""
        judge, rows = judge and self.resolve_judge(judge), []
        for index, handout in enumerate(self.handouts):
            context = (handout.name, handout.title, handout.excerpt, "; ".join(handout.keywords))
            phrases, seeds = handout.phrases, (self.name, _fold_name(judge), index)
            for phrase_index in shuffle_items(range(len(phrases)), *seeds):
                code = _CODES_BY_RATING[self.get_rating(judge, index, phrases[phrase_index])]
                row_id = spreadsheets.format_row_id(_ROW_KIND, self.name, index, phrase_index)
                rows.append((*context, phrases[phrase_index], code, judge or None, row_id))
        table = pl.DataFrame(rows, dict.fromkeys(_SHEET_COLUMNS, pl.String), orient="row")
        with open_transaction() as connection:
            self._save_design(connection)
            spreadsheets.write_sheet(table, file, self._judgement_store.protected_paths)
        return len(table)

    def import_sheets(
        self, files: SheetPaths, judge: str = "", *, replace: bool = False
    ) -> ImportSummary:
        """Store the ratings in `files` atomically. `judge` applies to sheets that name no judge."""
        rows = spreadsheets.read_sheets(files, self._encodings)
        phrases = [handout.phrases for handout in self.handouts]

        def parse_row(row: SheetRow) -> tuple[RatingKey, bool, tuple[RatingKey, bool]] | None:
            if not row.cells[spreadsheets.VERDICT_COLUMN]:
                return None
            study_name, index, phrase_index = row.parse_id(_ROW_KIND, 3)
            if study_name != self.name:
                cause = f"exported for the study {study_name}, not {self.name}"
                raise RowError(f"{cause}; pass the target and options that created it")
            judge_name = _register_judge(_resolve_row_judge(row, judge), judge_spellings)
            key = (judge_name, int(index), phrases[int(index)][int(phrase_index)])
            is_relevant = row.parse_verdict(YES, NO) == YES
            return key, is_relevant, (key, is_relevant)

        with open_transaction() as connection:
            stored_ratings = studies.load_ratings(connection, self.design)
            judge_spellings = {_fold_name(name): name for name, _, _ in stored_ratings}
            new_ratings, summary = spreadsheets.merge_rows(rows, parse_row, stored_ratings, replace)
            studies.add_ratings(connection, self._save_design(connection), new_ratings)
        self._ratings = stored_ratings | dict(new_ratings)
        return summary

    def _load_ratings(self) -> Ratings:
        if not get_database_path().exists():
            return {}
        with open_transaction() as connection:
            return studies.load_ratings(connection, self.design)

    def _save_design(self, connection: Connection) -> int:
        version_id = self._judgement_store.versions.register_current(connection)
        return studies.save_design(connection, self.design, version_id)


def read_study_name(files: SheetPaths, encodings: Sequence[str]) -> str | None:
    for row in spreadsheets.read_sheets(files, encodings):
        with suppress(RowError):
            return row.parse_id(_ROW_KIND, 3)[0]
    return None


def _fold_name(name: str) -> str:
    return normalize("NFKC", name).casefold().rstrip(".")


def _register_judge(name: str, spellings: dict[str, str]) -> str:
    """Return the first spelling of `name`, adding it to `spellings` if it is new."""
    name = normalize_name(name, "judge")
    return spellings.setdefault(_fold_name(name), name)


def _exclude_documents(
    documents: list[StudyDocument], fingerprints: Fingerprints
) -> list[StudyDocument]:
    present = set(map(format_fingerprint, fingerprints.documents))
    return [document for document in documents if document.fingerprint not in present]


def _resolve_row_judge(row: SheetRow, default_judge: str) -> str:
    row_judge, default_judge = normalize_name(row.judge), normalize_name(default_judge)
    if not row_judge and not default_judge:
        raise RowError("the judge is missing; fill in the judge column, or pass --judge")
    if row_judge and default_judge and _fold_name(row_judge) != _fold_name(default_judge):
        raise RowError(f"expected the judge {default_judge}, got {row_judge}")
    return row_judge or default_judge
