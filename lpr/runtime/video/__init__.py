"""Video files and cameras to one event for each vehicle."""
