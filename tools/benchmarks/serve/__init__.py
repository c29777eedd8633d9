"""The HTTP server under load, on loopback. The model is scripted."""
