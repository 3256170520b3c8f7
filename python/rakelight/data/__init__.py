"""Values that know no file: lights, rigs, captures, surfaces and results."""
