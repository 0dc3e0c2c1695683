"""Store corpora, their texts and their metadata."""
