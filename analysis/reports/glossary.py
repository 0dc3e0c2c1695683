"""One-line explanations of verdicts and technical terms, for pages and reports."""

import re

# The stored verdicts, with their label variants in the theme and their meanings.
VERDICTS = {
    "named": ("success", "The evidence is strong enough to name one candidate."),
    "none": ("warning", "The text is more probably by someone who is not a candidate."),
    "inconclusive": ("", "The evidence falls short of an answer either way."),
    "nearest": ("info", "The closest candidate, with no test of whether any of them wrote it."),
    "same": ("success", "The evidence favours this author."),
    "different": ("warning", "The evidence speaks against this author."),
    "outlier": ("warning", "The text stands apart from the others."),
    "ordinary": ("", "The text is within the range of the others."),
    "possibly joint": ("warning", "Parts of the text differ as two authors' styles do."),
    "no change": ("", "No change of style was found, which does not prove one author."),
    "machine": ("warning", "The text is more predictable than nearly all human writing tested."),
    "human": ("success", "The text is less predictable than nearly all machine writing tested."),
}

# Each term, with the pattern that finds it and its explanation.
_TERMS = {
    "Unlisted author": ("unlisted", "anyone who is not among the candidates."),
    "Held out": ("held.out", "hidden from the model while it learned, and then used to test it."),
    "False-discovery rate": (
        "false.discovery",
        "the share of accepted verdicts expected to be wrong. Many questions allow more flukes.",
    ),
    "Outsider": ("outsider", "a known author who was left out, to test for false attributions."),
    "Background": ("background", "other authors, who are compared but cannot be named."),
    "Interval": (r"\binterval", "the range in which the true value probably lies."),
    "Likelihood ratio": (
        "likelihood ratio|times likelier",
        "how much likelier this style is from the author than from another writer.",
    ),
    "p": (r"\bp [=<]", "the chance of a result this good if there were nothing to find."),
    "Feature": (r"\bfeatures?\b", "something counted, such as a word or a run of letters."),
    "Component": ("component", "an axis that sums up features which vary together."),
    "Delta": (r"\bdelta\b", "a distance between texts, from their rates of frequent words."),
    "Shrunken centroids": ("shrunken", "a comparison with each author's most telling word rates."),
    "Imposters": (
        "imposters",
        "how often an author stays nearest as words and rivals are redrawn.",
    ),
    "Prior": (r"\bpriors?\b", "how probable something is taken to be before the style is read."),
    "Culling": ("culling", "dropping features that too few texts contain."),
    "Zeta": (r"\bzeta\b", "how much more consistently one group of texts uses a word."),
}


def find_terms(text: str) -> dict[str, str]:
    """Return the explanations of the terms that occur in `text`."""
    return {
        term: explanation
        for term, (pattern, explanation) in _TERMS.items()
        if re.search(pattern, text, re.IGNORECASE)
    }
