"""The API reference, as Markdown made from the source."""
