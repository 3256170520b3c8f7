"""Files: photographs, light lists, rigs, models and outputs."""
