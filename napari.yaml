name: napari-slide-sequencer
display_name: Slide Sequencer
categories: [Image Processing, Transformations, Visualization, IO]
contributions:
  commands:
    - id: napari-slide-sequencer.read
      title: Open serial sections
      python_name: slide_sequencer.widgets.entry:get_reader
    - id: napari-slide-sequencer.write
      title: Export a series
      python_name: slide_sequencer.widgets.entry:write
    - id: napari-slide-sequencer.write_imagej
      title: Export a series for Fiji
      python_name: slide_sequencer.widgets.entry:write_imagej
    - id: napari-slide-sequencer.sample
      title: Shuffled sections
      python_name: slide_sequencer.widgets.entry:sample
    - id: napari-slide-sequencer.all
      title: Open all docks
      python_name: slide_sequencer.widgets.workbench:AllDocks
    - id: napari-slide-sequencer.segmentation
      title: Segmentation
      python_name: slide_sequencer.widgets.segmentation:SegmentationWidget
    - id: napari-slide-sequencer.features
      title: Features
      python_name: slide_sequencer.widgets.features:FeaturesWidget
    - id: napari-slide-sequencer.solver
      title: Solver
      python_name: slide_sequencer.widgets.solver:SolverWidget
    - id: napari-slide-sequencer.strip
      title: Strip
      python_name: slide_sequencer.widgets.strip:StripWidget
    - id: napari-slide-sequencer.compare
      title: Compare
      python_name: slide_sequencer.widgets.compare:CompareWidget
    - id: napari-slide-sequencer.export
      title: Export
      python_name: slide_sequencer.widgets.export:ExportWidget
    - id: napari-slide-sequencer.open_folder
      title: Open a folder of sections…
      python_name: slide_sequencer.widgets.commands:open_folder
    - id: napari-slide-sequencer.open_images
      title: Open sections, or a stack…
      python_name: slide_sequencer.widgets.commands:open_images
    - id: napari-slide-sequencer.open_project
      title: Open a project or an order table…
      python_name: slide_sequencer.widgets.commands:open_project
    - id: napari-slide-sequencer.open_study
      title: Open a study, with a folder for each series…
      python_name: slide_sequencer.widgets.commands:open_study_folder
    - id: napari-slide-sequencer.open_marks
      title: Open points or outlines on the stack…
      python_name: slide_sequencer.widgets.carrying:open_marks
    - id: napari-slide-sequencer.map_into_stack
      title: Map points or outlines into the stack…
      python_name: slide_sequencer.widgets.carrying:map_into_stack
    - id: napari-slide-sequencer.map_to_sections
      title: Map points or outlines back to the sections…
      python_name: slide_sequencer.widgets.carrying:map_to_sections
    - id: napari-slide-sequencer.add_slides
      title: Add slides to the series…
      python_name: slide_sequencer.widgets.commands:add_slides
    - id: napari-slide-sequencer.save
      title: Save the project
      python_name: slide_sequencer.widgets.commands:save
    - id: napari-slide-sequencer.save_as
      title: Save the project as…
      python_name: slide_sequencer.widgets.commands:save_as
    - id: napari-slide-sequencer.restore_autosave
      title: Restore unsaved work…
      python_name: slide_sequencer.widgets.commands:restore_autosave

  readers:
    - command: napari-slide-sequencer.read
      accepts_directories: true
      filename_patterns: [
        "*.png", "*.apng", "*.jpg", "*.jpeg", "*.jpe", "*.jfif", "*.bmp", "*.gif", "*.webp",
        "*.avif", "*.pgm", "*.ppm", "*.pnm", "*.tif", "*.tiff", "*.btf", "*.tf2", "*.tf8", "*.svs",
        "*.ndpi", "*.qptiff", "*.lsm", "*.zarr", "*.jp2", "*.j2k", "*.jpx", "*.jpf", "*.mrc",
        "*.mrcs", "*.vsi", "*.oib", "*.oif", "*.czi", "*.nd2", "*.lif", "*.mrxs", "*.scn", "*.bif",
        "*.vms", "*.vmu", "*.svslide", "*.avs", "*.dcm", "*.oir", "*.isyntax", "*.i2syntax", "*.ims",
        "*.zvi", "*.kfb", "*.dm3", "*.dm4", "*.heic", "*.ome", "*.csv", "*.tsv", "*.json",
        "*.geojson",
      ]

  writers:
    - command: napari-slide-sequencer.write
      display_name: OME-TIFF stack
      layer_types: [image+]
      filename_extensions: [.ome.tif, .ome.tiff, .tif, .tiff]
    - command: napari-slide-sequencer.write_imagej
      display_name: ImageJ hyperstack
      layer_types: [image+]
      filename_extensions: [.tif]
    - command: napari-slide-sequencer.write
      display_name: OME-Zarr volume
      layer_types: [image+]
      filename_extensions: [.ome.zarr]
    - command: napari-slide-sequencer.write
      display_name: NIfTI volume
      layer_types: [image+]
      filename_extensions: [.nii.gz, .nii]
    - command: napari-slide-sequencer.write
      display_name: Order table
      layer_types: [image+]
      filename_extensions: [.csv]

  sample_data:
    - command: napari-slide-sequencer.sample
      key: shuffled
      display_name: Shuffled sections

  widgets:
    - command: napari-slide-sequencer.all
      display_name: All docks
    - command: napari-slide-sequencer.segmentation
      display_name: Segmentation
      tabify: true
    - command: napari-slide-sequencer.features
      display_name: Features
      tabify: true
    - command: napari-slide-sequencer.solver
      display_name: Solver
      tabify: true
    - command: napari-slide-sequencer.strip
      display_name: Strip
      default_dock_area: bottom
    - command: napari-slide-sequencer.compare
      display_name: Compare
      tabify: true
    - command: napari-slide-sequencer.export
      display_name: Export
      tabify: true

  submenus:
    - id: napari-slide-sequencer/files
      label: Slide Sequencer

  menus:
    napari/layers/register:
      - command: napari-slide-sequencer.all
    napari/file/io_utilities:
      - submenu: napari-slide-sequencer/files
    napari-slide-sequencer/files:
      - command: napari-slide-sequencer.open_folder
      - command: napari-slide-sequencer.open_images
      - command: napari-slide-sequencer.open_project
      - command: napari-slide-sequencer.open_study
      - command: napari-slide-sequencer.add_slides
      - command: napari-slide-sequencer.open_marks
      - command: napari-slide-sequencer.map_into_stack
      - command: napari-slide-sequencer.map_to_sections
      - command: napari-slide-sequencer.save
      - command: napari-slide-sequencer.save_as
      - command: napari-slide-sequencer.restore_autosave
