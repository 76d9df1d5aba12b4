"""Resource limits of a query. docs/queries.md documents each one."""

PATTERN_TIMEOUT_SECONDS = 3.0  # for a backtracking pattern, per million characters searched
MATCHING_TIMEOUT_SECONDS = 10.0  # per shard
MAX_NESTING_DEPTH = 100
MAX_REPETITIONS = 10_000  # nested counts multiply
MAX_PARTIAL_MATCHES = 30_000_000  # in memory at one time, per shard
MAX_HITS = 250_000_000  # in memory at one time; counting and scoring have no limit
