"""Find the matches, hits and clusters of a request."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from kpquery.errors import QueryError, describe_unknown
from kpquery.index.bitset import Bitset
from kpquery.index.heads import PARENT, has_trees
from kpquery.index.packed_spans import PackedSpans, SpanSet
from kpquery.index.store import SHARD_TOKENS, Shard, Store
from kpquery.jobs import Job, map_in_threads
from kpquery.query.grew.binding import BoundBlock
from kpquery.query.grew.clusters import compile_key
from kpquery.query.grew.conditions import SENTENCE, Matches, count_matches
from kpquery.query.grew.features import FORM, Owner, list_feature_names
from kpquery.query.grew.forest import build_sentence_forest, get_forest, split_into_blocks
from kpquery.query.grew.joins import ForestSearch, select_rows
from kpquery.query.grew.planner import plan_block
from kpquery.query.grew.request import ClusteringKey, Request
from kpquery.query.grew.vocabulary import Vocabulary
from kpquery.util.arrays import BoolArray, IntArray

CLUSTER_SCHEMA = {"position": pl.Int64, "is_hit": pl.Boolean, "value": pl.String, "count": pl.Int64}


class _ShardResult(NamedTuple):
    hits: PackedSpans
    match_count: int


class TreeMatcher:
    """A request compiled for one corpus. Its hits are the distinct words bound to `node`."""

    def __init__(self, store: Store, request: Request, job: Job) -> None:
        if not has_trees(store):
            raise QueryError(
                "a tree query needs dependency trees, and this corpus has none; "
                "open a CoNLL-U file whose HEAD column is filled"
            )
        self.store, self._request = store, request
        vocabulary = Vocabulary(store)
        self.pattern = BoundBlock(request.clauses, vocabulary, job)
        self._plan = plan_block(self.pattern)
        self._extensions = [
            (plan_block(BoundBlock(block.clauses, vocabulary, job, self.pattern)), block.is_negated)
            for block in request.extensions
        ]
        if (node := request.node) and node.text not in self.pattern.nodes:
            raise QueryError(describe_unknown("node", node.text, self.pattern.nodes), node.offset)
        self.node = node.text if node else next(iter(self.pattern.nodes), None)
        self.attribute_names = frozenset({PARENT, *vocabulary.attribute_names})
        self.notes = vocabulary.notes
        if not self.node:
            self.notes.append(
                "the request names no node, so its matches are sentences without a hit"
            )
        self._results: dict[tuple[int, int], _ShardResult] = {}  # by range; a bit for each token

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeMatcher, (self.store, self._request, Job())

    def find_hits(self, shard: Shard, job: Job) -> SpanSet:
        return self._search_shard(shard, job).hits

    find_targets = find_hits

    def count_matches(self, shard: Shard, job: Job, document_mask: BoolArray | None = None) -> int:
        """Return Grew's count for `shard`, in all documents or those in the corpus-wide mask."""
        if document_mask is None or document_mask.all():
            return self._search_shard(shard, job).match_count

        def count_in_block(search: ForestSearch) -> int:
            batches = self._iter_matches(search)
            locate_documents = self.store.documents.spans.locate_positions
            documents = (locate_documents(self._locate_matches(search, batch)) for batch in batches)
            return sum(int(document_mask.take(indices).sum()) for indices in documents)

        return sum(self._map_blocks(count_in_block, shard, job))

    def count_clusters(self, shard: Shard, job: Job, key: ClusteringKey) -> pl.DataFrame:
        """Count the matches in `shard` by hit and value of `key`, as `CLUSTER_SCHEMA`.

        A match without a hit has the position of its sentence.
        """
        compute_values = compile_key(key, self.pattern, job)

        def count_in_block(search: ForestSearch) -> pl.DataFrame:
            tables = [pl.DataFrame(schema=CLUSTER_SCHEMA)]
            for matches in self._iter_matches(search):
                columns = {
                    "position": self._locate_matches(search, matches),
                    "is_hit": matches[self.node or SENTENCE] < search.forest.word_count,
                    "value": compute_values(search, matches),
                }
                counts = pl.DataFrame(columns).group_by(*columns).len("count")
                tables.append(counts.cast({"count": pl.Int64}))
            return pl.concat(tables)

        return pl.concat(self._map_blocks(count_in_block, shard, job))

    def find_first_match(self, start: int, end: int, job: Job) -> tuple[dict[str, int], int]:
        """Return the leftmost match with a hit from `start` to `end`, and the count of those.

        A match maps each name to its word's id in the sentence, which is 0 for the anchor.
        """
        search = ForestSearch(build_sentence_forest(self.store, start), job)
        block, names = search.forest.block, list(self.pattern.nodes)
        first_rows, match_count = [], 0
        for batch in self._iter_matches(search):
            hits = batch[self.node or SENTENCE] + block.start
            matches = select_rows(batch, (hits >= start) & (hits < min(end, block.end)))
            if count := count_matches(matches):
                word_ids = (
                    np.stack([search.forest.get_offsets(matches[name]) for name in names]) + 1
                )
                first_rows.append(word_ids[:, np.lexsort(word_ids[::-1])[0]].tolist())
                match_count += count
        return dict(zip(names, min(first_rows, default=[]), strict=False)), match_count

    def list_key_examples(self) -> list[str]:
        """Return common clustering keys for this request."""
        names, features = list(self.pattern.nodes), list_feature_names(self.store, Owner.NODE)
        edges = [link for link in self.pattern.links if link.kind == "edge"]
        pairs = [name for name in features if name not in (FORM, *self.store.attributes)]
        return [
            *(f"{name}.{item}" for name in names for item in features if item not in pairs),
            *(["#".join(names)] if len(names) > 1 else []),
            *(f"{edge.source} -> {edge.target}" for edge in edges),
            *(f"delta({edge.source},{edge.target})" for edge in edges),
            *(f"{name}.{item}" for name in names for item in pairs),
        ]

    def _search_shard(self, shard: Shard, job: Job) -> _ShardResult:
        if result := self._results.get((shard.start, shard.end)):
            return result
        is_hit_end = np.zeros(shard.size + 1, bool)

        def mark_hits(search: ForestSearch) -> int:
            forest, match_count = search.forest, 0
            is_bound = np.zeros(forest.no_node, bool)
            for matches in self._iter_matches(search):
                is_bound[matches[self.node or SENTENCE]] = True
                match_count += count_matches(matches)
            start = forest.block.start - shard.start + 1
            is_hit_end[start : start + forest.word_count] = is_bound[: forest.word_count]
            return match_count

        match_count = sum(self._map_blocks(mark_hits, shard, job))
        hits = PackedSpans(Bitset.from_mask(is_hit_end, shard.size), 1, shard.start - 1)
        return self._results.setdefault((shard.start, shard.end), _ShardResult(hits, match_count))

    def _map_blocks[Result](
        self, function: Callable[[ForestSearch], Result], shard: Shard, job: Job
    ) -> list[Result]:
        def search_block(block: Shard) -> Result:
            return function(ForestSearch(get_forest(block), job))

        workers = job.workers if shard.size > SHARD_TOKENS else 1
        return list(map_in_threads(search_block, split_into_blocks(shard), workers))

    def _iter_matches(self, search: ForestSearch) -> Iterator[Matches]:
        for matches in search.iter_matches(self._plan):
            for plan, is_negated in self._extensions:
                matches = select_rows(matches, search.test_extension(matches, plan) != is_negated)
            yield matches

    def _locate_matches(self, search: ForestSearch, matches: Matches) -> IntArray:
        nodes, forest = matches[self.node or SENTENCE], search.forest
        return forest.get_offsets(nodes) + (nodes >= forest.word_count) + forest.block.start
