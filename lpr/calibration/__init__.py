"""INT8 calibration: which pictures, what ranges, and where Q/DQ pairs go."""
