"""Presentation of results: charts, spreadsheets and reports."""
