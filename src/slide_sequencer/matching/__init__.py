"""The engine: prepare each section, compare pairs, and account for the order."""
