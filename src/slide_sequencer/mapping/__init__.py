"""Carries points, outlines and other images of the sections into the stack, and back."""
