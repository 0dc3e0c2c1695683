"""The evidence and the calibration of `explore --method machine_text`."""
