"""Writing, restoring and purging backups."""
