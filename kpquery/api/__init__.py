"""The library, and the types that the command line and the terminal UI exchange with it."""

lazy from kpquery.analysis.breakdown import get_filter_key, list_breakdown_keys
lazy from kpquery.analysis.collocations import CollocationWindow
lazy from kpquery.analysis.completion import Completions
lazy from kpquery.analysis.concordance import ConcordanceFilter, Lines
lazy from kpquery.analysis.context import CaseContext
lazy from kpquery.analysis.group_keys import list_key_names
lazy from kpquery.analysis.split import list_own_parts
lazy from kpquery.analysis.subcorpus import get_split, set_split
lazy from kpquery.annotations.cases import CaseList, Cases, LoadedCaseList
lazy from kpquery.annotations.gold_spec import JUDGED
lazy from kpquery.annotations.query import Query
lazy from kpquery.annotations.rules.rule import Rule
lazy from kpquery.annotations.rules.rule_file import RuleFile
lazy from kpquery.annotations.rules.rule_set import RuleSet
lazy from kpquery.annotations.system import is_rule_set, is_system_output
lazy from kpquery.annotations.system_output import SystemOutput
lazy from kpquery.api.corpus import Corpus, open
lazy from kpquery.api.judging import Judging
lazy from kpquery.evaluation.comparison import Comparison
lazy from kpquery.evaluation.contrast import Contrast
lazy from kpquery.evaluation.evaluate import LabelKeywords
lazy from kpquery.evaluation.export import Exportable, build_score_frame, iterate_frames
lazy from kpquery.evaluation.label_comparison import LabelComparison
lazy from kpquery.evaluation.phrase_outcomes import (
    ExtractionOutcomes,
    PhraseOutcome,
    find_document_index,
)
lazy from kpquery.evaluation.reports import build_experiment_frame
lazy from kpquery.evaluation.suite import check
lazy from kpquery.evaluation.systems import ResolvedSystem, SystemSpec, resolve_extractions
lazy from kpquery.extraction.results import Extraction
lazy from kpquery.index.spans import Span
lazy from kpquery.io.atomic_writer import check_output_path
lazy from kpquery.io.decoding import EncodingError
lazy from kpquery.io.table_writer import escape_json_controls, write_tables
lazy from kpquery.judging.corrections import CorrectionRecord, MissingLabelError
lazy from kpquery.judging.hit_sample import DEFAULT_MARGIN, HitSample
lazy from kpquery.judging.sample import Sample
lazy from kpquery.judging.sentence_sample import SentenceSample
lazy from kpquery.judging.spreadsheets import ImportSummary, SheetError
lazy from kpquery.judging.study import Study
lazy from kpquery.query.syntax.modes import apply_node_option, detect_mode
lazy from kpquery.query.syntax.request_text import join_request_lines
lazy from kpquery.readers import downloads
lazy from kpquery.readers.named_corpora import (
    DEMO_CORPUS,
    DEMO_QUERY,
    list_named_corpora,
    locate_corpus,
)
lazy from kpquery.scoring.bootstrap import Intervals
lazy from kpquery.scoring.label_score import LabelScore
lazy from kpquery.scoring.ranking import Ranking
lazy from kpquery.scoring.rule_score import RuleScore
lazy from kpquery.scoring.score import Score
lazy from kpquery.suggestions.rule_search import RuleSuggestion, RuleSuggestions
lazy from kpquery.suggestions.search import Suggestions
lazy from kpquery.workspace.history import HistoryEntry, build_history_frame, contains_casefolded
lazy from kpquery.workspace.question import Question
lazy from kpquery.workspace.saved_queries import SavedQueries
