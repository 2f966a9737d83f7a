"""One module a command, imported on demand."""
