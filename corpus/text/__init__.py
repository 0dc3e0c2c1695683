"""Texts without a database: readers, words, dates and annotation."""
