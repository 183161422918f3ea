"""Reads where a suspended script stands, and takes it up again in other code."""
