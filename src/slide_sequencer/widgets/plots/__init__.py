"""The papers' figures. Matplotlib is slow to import, so docks import these only when shown."""
