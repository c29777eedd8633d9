"""The databases that hold an index."""
