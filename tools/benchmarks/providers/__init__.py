"""The CPU that a model call costs, beside each vendor's own SDK, against a scripted server."""
