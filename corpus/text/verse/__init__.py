"""Verse: its lines, pronunciation, metre and rhyme."""
