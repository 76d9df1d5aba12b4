"""Samples, corrections and rating studies, with their spreadsheets."""
