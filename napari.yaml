name: napari-slide-sequencer
display_name: Slide Sequencer
