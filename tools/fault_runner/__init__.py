"""Puts a fleet through crashes, and judges it by effects that are kept outside the journal."""
