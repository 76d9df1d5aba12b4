"""The tree query behind a list of cases, from which their matches are recomputed on demand."""

from functools import partial

import numpy as np
import polars as pl

from kpquery.errors import QueryError
from kpquery.index.spans import Spans
from kpquery.jobs import Job
from kpquery.util.arrays import BoolArray
lazy from kpquery.query.grew.matcher import TreeMatcher
lazy from kpquery.query.grew.parser import parse_clustering_key
lazy from kpquery.query.grew.request import ClusteringKey, Extension


class TreeSource:
    """`hit_count` is set if the cases are all hits in the documents of `document_mask`.

    While none is filtered out, they also stand for the matches whose hit is not a word.
    """

    def __init__(
        self,
        matcher: TreeMatcher,
        hit_count: int | None = None,
        document_mask: BoolArray | None = None,
    ) -> None:
        self.matcher, self._hit_count, self._document_mask = matcher, hit_count, document_mask

    def count_matches(self, spans: Spans, job: Job) -> int:
        """Return the number of matches whose hit is in `spans`."""
        if len(spans) == self._hit_count:
            return self.count_all_matches(job)
        return int(self._list_clusters(Extension(()), spans, job)["count"].sum())

    def count_all_matches(self, job: Job) -> int:
        count = partial(self.matcher.count_matches, job=job, document_mask=self._document_mask)
        return sum(job.map("Counting matches", count, self.matcher.store.shards))

    def list_clusters(self, key: str, spans: Spans, job: Job) -> pl.DataFrame:
        """Count the matches whose hit is in `spans`, by hit and value of the clustering `key`."""
        try:
            return self._list_clusters(parse_clustering_key(key), spans, job)
        except QueryError as error:
            raise QueryError(error.cause, error.offset, key, "key") from None

    def _list_clusters(self, key: ClusteringKey, spans: Spans, job: Job) -> pl.DataFrame:
        store = self.matcher.store
        count_clusters = partial(self.matcher.count_clusters, job=job, key=key)
        table = pl.concat(job.map("Clustering", count_clusters, store.shards))
        positions = table["position"].to_numpy()
        if len(spans) != self._hit_count:
            sorted_spans = Spans.from_unsorted(spans.starts, spans.ends)
            is_selected = Spans.from_positions(positions).is_within(sorted_spans)
            return table.filter(is_selected & table["is_hit"].to_numpy())
        if self._document_mask is None:
            return table
        documents = store.documents.spans.locate_positions(positions)
        return table.filter(np.take(self._document_mask, documents))
