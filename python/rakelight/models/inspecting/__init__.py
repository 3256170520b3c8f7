"""The steps of the inspector, from a part to its fields, their strangeness, a limit and the defects."""
