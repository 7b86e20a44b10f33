"""The reader, writer and sample for napari, and the layers that show a project."""
