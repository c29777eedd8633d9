"""The tests that every index store must pass."""
