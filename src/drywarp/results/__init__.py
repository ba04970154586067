"""Findings, coverage, status and the baseline."""
