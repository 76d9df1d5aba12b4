"""Run plans on a forest, depth first and in batches, so that memory is bounded."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from kpquery.errors import QueryError
from kpquery.jobs import Job
from kpquery.query.grew import limits
from kpquery.query.grew.conditions import SENTENCE, Condition, Matches, count_matches, get_nodes
from kpquery.query.grew.forest import Forest
from kpquery.query.grew.planner import Axis, Plan, Step
from kpquery.util.arrays import BoolArray, IntArray, concat_ranges, sort_unique
from kpquery.util.grouping import find_groups

type _Pairs = tuple[IntArray, IntArray]  # row indices of partial matches, and a new node for each

_ROW = "#row"  # the index of the match that an extension started from
_MAX_BATCH_ROWS = 1 << 20
_MAX_LIVE_CELLS = 1 << 25  # each step holds one batch, which has a column for each name
_PROBE_COST = 40  # of testing the words of one sentence, relative to listing one candidate


class ForestSearch:
    """One search of one forest, with a shared limit on its partial matches."""

    def __init__(self, forest: Forest, job: Job) -> None:
        self.forest, self._job = forest, job
        self._candidates: dict[Step, IntArray] = {}
        self._partial_match_count = 0

    def iter_matches(self, pattern: Plan) -> Iterator[Matches]:
        """Yield the matches of `pattern` in the sentences that have a tree."""
        forest, steps = self.forest, pattern.steps
        if steps:
            matches = {steps[0].name.text: steps[0].candidates.list_nodes(forest)}
        else:
            matches = {SENTENCE: forest.anchors}
        if not forest.is_parsed.all():
            indices = forest.get_sentence_indices(get_nodes(matches, SENTENCE))
            matches = select_rows(matches, forest.is_parsed.take(indices))
        conditions = [*pattern.conditions, *(steps[0].conditions if steps else ())]
        return self._run_steps(matches, conditions, steps[1:], _get_batch_size(pattern))

    def test_extension(self, matches: Matches, block: Plan) -> BoolArray:
        """Return the mask of the `matches` that can be extended to satisfy `block`."""
        mask = np.zeros(count_matches(matches), bool)
        numbered = matches | {_ROW: np.arange(len(mask))}
        for batch in self._run_steps(
            numbered, block.conditions, block.steps, _get_batch_size(block)
        ):
            mask[batch[_ROW]] = True
        return mask

    def _run_steps(
        self, matches: Matches, conditions: Sequence[Condition], steps: Sequence[Step], size: int
    ) -> Iterator[Matches]:
        for condition in conditions:
            matches = select_rows(matches, condition.test_matches(self.forest, matches))
        for start in range(0, count_matches(matches), size):
            self._job.check_cancelled()
            batch = {name: nodes[start : start + size] for name, nodes in matches.items()}
            if not steps:
                yield batch
                continue
            step = steps[0]
            pairs = self._iter_pairs(step, get_nodes(batch, step.origin), size)
            for rows, new_nodes in _merge_small_batches(pairs, size):
                extended = {name: nodes.take(rows) for name, nodes in batch.items()}
                extended[step.name.text] = new_nodes
                yield from self._run_steps(extended, step.conditions, steps[1:], size)

    def _iter_pairs(self, step: Step, origins: IntArray, size: int) -> Iterator[_Pairs]:
        forest = self.forest
        rows: IntArray
        if step.axis in (Axis.HEAD, Axis.DISTANCE):
            is_head = step.axis is Axis.HEAD
            nodes = (
                forest.get_heads(origins) if is_head else forest.shift_nodes(origins, step.distance)
            )
            rows = step.candidates.test_nodes(forest, nodes).nonzero()[0]
            yield rows, nodes.take(rows)
        elif step.axis is Axis.ANCESTOR:
            for rows, nodes in self._iter_path_nodes(step, origins):
                kept = step.candidates.test_nodes(forest, nodes).nonzero()[0]
                yield rows.take(kept), nodes.take(kept)
        else:
            yield from self._join_candidates(step, origins, size)

    def _join_candidates(self, step: Step, origins: IntArray, size: int) -> Iterator[_Pairs]:
        """Join the rows with the candidates that lead to their origin, or share their sentence."""
        forest, candidates = self.forest, self._list_candidates(step, origins)
        keyed_candidates: Iterable[_Pairs]
        if step.axis is Axis.DEPENDENT:
            keyed_candidates = [(candidates, forest.get_heads(candidates))]
        elif step.axis is Axis.DESCENDANT:
            levels = self._iter_path_nodes(step, candidates)
            keyed_candidates = ((candidates.take(indices), nodes) for indices, nodes in levels)
        else:
            origins = forest.get_sentence_indices(origins)
            keyed_candidates = [(candidates, forest.get_sentence_indices(candidates))]
        index = _RowIndex(origins, forest.no_node + 1)
        for nodes, keys in keyed_candidates:
            found, groups = index.find_groups(keys)
            nodes, counts = nodes.take(found), index.sizes.take(groups)
            self._count_partial_matches(step, pair_count := int(counts.sum()))
            if pair_count == len(nodes):
                yield index.first_rows.take(groups), nodes
                continue
            cuts = counts.cumsum().searchsorted(np.arange(size, pair_count, size))
            parts = (np.split(array, cuts) for array in (nodes, groups, counts))
            for part_nodes, part_groups, part_counts in zip(*parts, strict=True):
                yield index.list_rows(part_groups, part_counts), part_nodes.repeat(part_counts)

    def _iter_path_nodes(self, step: Step, nodes: IntArray) -> Iterator[_Pairs]:
        """Yield indices into `nodes`, with the nodes themselves and then with their ancestors."""
        for pairs in chain([(np.arange(len(nodes)), nodes)], self.forest.iter_ancestors(nodes)):
            self._count_partial_matches(step, len(pairs[0]))
            yield pairs

    def _list_candidates(self, step: Step, origins: IntArray) -> IntArray:
        """Return candidates that include those in the sentences of `origins`."""
        forest = self.forest
        if len(origins) * _PROBE_COST < step.candidates.words.selectivity * forest.word_count:
            indices = sort_unique(forest.get_sentence_indices(origins))
            sentences = forest.sentences[indices]
            words = concat_ranges(sentences.starts, sentences.lengths)
            nodes = np.append(words, forest.anchors.take(indices))
            return nodes[step.candidates.test_nodes(forest, nodes)]
        if step not in self._candidates:
            self._candidates[step] = step.candidates.list_nodes(forest)
        return self._candidates[step]

    def _count_partial_matches(self, step: Step, count: int) -> None:
        self._partial_match_count += count
        if self._partial_match_count <= limits.MAX_PARTIAL_MATCHES:
            return
        name = step.name.text
        cause = f"over {limits.MAX_PARTIAL_MATCHES:,} partial matches"
        if step.axis is Axis.SENTENCE:
            cause += f": {name} is unconnected; connect it with an edge or <, or add features"
        else:
            cause += f"; restrict {name} with features or an edge label"
        raise QueryError(cause, step.name.offset)


class _RowIndex:
    """The rows of a table, grouped by `keys`, which are integers below `key_count`."""

    def __init__(self, keys: IntArray, key_count: int) -> None:
        self._order = keys.argsort(kind="stable")  # linear on almost sorted keys
        self._starts, self.sizes = find_groups(keys.take(self._order))
        self.first_rows = self._order.take(self._starts)
        self._has_key, self._groups = np.zeros(key_count, bool), np.empty(key_count, np.int32)
        distinct_keys = keys.take(self.first_rows)
        self._has_key[distinct_keys] = True
        self._groups[distinct_keys] = np.arange(len(distinct_keys), dtype=np.int32)

    def find_groups(self, keys: IntArray) -> tuple[IntArray, IntArray]:
        """Return the indices of the `keys` that have rows, and the group of each."""
        indices = self._has_key.take(keys).nonzero()[0]
        return indices, self._groups.take(keys.take(indices)).astype(np.intp)

    def list_rows(self, groups: IntArray, sizes: IntArray) -> IntArray:
        return self._order.take(concat_ranges(self._starts.take(groups), sizes))


def select_rows(matches: Matches, mask: BoolArray) -> Matches:
    rows = mask.nonzero()[0]
    if len(rows) == len(mask):
        return matches
    return {name: nodes.take(rows) for name, nodes in matches.items()}


def _get_batch_size(plan: Plan) -> int:
    return min(_MAX_BATCH_ROWS, _MAX_LIVE_CELLS // max(plan.name_count, 1) ** 2)


def _merge_small_batches(batches: Iterable[_Pairs], size: int) -> Iterator[_Pairs]:
    """Concatenate consecutive `batches` up to about `size` rows, as a batch has a fixed cost."""
    pending: list[_Pairs] = []

    def flush_pending() -> _Pairs:
        rows, nodes = zip(*pending, strict=True)
        pending.clear()
        return (rows[0], nodes[0]) if len(rows) == 1 else (np.concat(rows), np.concat(nodes))

    row_count = 0
    for batch in batches:
        pending.append(batch)
        if (row_count := row_count + len(batch[0])) >= size // 2:
            row_count = 0
            yield flush_pending()
    if row_count:
        yield flush_pending()
