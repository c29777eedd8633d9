"""What a spec may say, and the reading of one. Nothing here runs code or opens anything."""
