"""From a tensor and some settings to its components."""
