"""Compiles mods from source and runs them in modules that are private to one host."""
