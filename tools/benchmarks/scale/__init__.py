"""Troth alone, at sizes where a cost that grows would show."""
