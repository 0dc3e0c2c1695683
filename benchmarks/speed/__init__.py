"""Speed through the command line, the API and the admin, as ratios to the baseline B."""
