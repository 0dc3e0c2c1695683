"""Per-token scores from a causal language model, which needs the extra `wordprint[lm]`."""
