"""Streaming metrics, intervals and diagnostics."""
