"""The dock widgets; the only package that imports Qt."""
