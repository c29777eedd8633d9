"""Mutation runs. `docs/mutation.md` gives the method."""
