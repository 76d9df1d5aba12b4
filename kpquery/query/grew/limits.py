"""Resource limits of a tree query. docs/tree-queries.md documents each one."""

MAX_CLAUSES = 100
MAX_PARTIAL_MATCHES = 50_000_000  # enumerated in one block of sentences; few are held at one time
