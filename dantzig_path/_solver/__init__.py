"""From a checked sample to a path, by driving the compiled core."""
