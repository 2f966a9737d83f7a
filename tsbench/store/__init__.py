"""Run folders and their records. Never imports torch."""
