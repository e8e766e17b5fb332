"""From a site's scans and outlines to a data folder for training."""
