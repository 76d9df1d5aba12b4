"""Comparing predicted annotations with the gold: units, measures, statistics, signatures."""
