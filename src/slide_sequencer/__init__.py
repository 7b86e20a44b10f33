"""Recover the order of serial sections from their images."""
