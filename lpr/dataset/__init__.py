"""Labelled sets, metrics, and comparing two sets of reads. Nothing here needs torch."""
