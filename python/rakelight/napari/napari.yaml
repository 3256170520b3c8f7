name: rakelight
display_name: rakelight
categories: [Annotation, Segmentation]
contributions:
  commands:
    - id: rakelight.paint
      title: Paint a few strokes, and label the rest
      python_name: rakelight.napari.panel:Panel
  widgets:
    - command: rakelight.paint
      display_name: Paint
