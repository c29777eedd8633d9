"""What `tools/release` runs. `docs/releasing.md` is its manual."""
