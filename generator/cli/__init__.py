"""Arguments, progress, terminal output and the preview server."""
