"""The napari plugin: paint on a scene, train a segmenter, and see its map. It needs the extra `napari`."""
