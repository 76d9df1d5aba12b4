"""Analysis of cases: concordances, frequencies, collocations, breakdowns and filters."""
