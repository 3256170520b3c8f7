"""What learns from captures: the segmenter, the recognizer and the inspector."""
