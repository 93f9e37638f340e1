"""A whole site in one process: its file, its history, its health and its routes."""
