"""System and gold resolution, comparisons, suites and reports."""
