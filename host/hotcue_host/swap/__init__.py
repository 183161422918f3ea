"""Moves live state onto new code, as a transaction."""
