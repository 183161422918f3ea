"""The one description of live state, shared by swaps and saves."""
