"""Strict stand-ins for NVIDIA's libraries. They prove call order, never speed or accuracy."""
