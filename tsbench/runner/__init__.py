"""Carries out configs: one cell, a sweep of them, or a stored run."""
