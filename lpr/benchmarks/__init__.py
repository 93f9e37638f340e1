"""Accuracy, speed and parity."""
