"""The Hamilton study of Schaalje and others: what becomes of an author who is no candidate."""

from analysis.core.case import Case
from analysis.core.method import find_method

# The words of Funai's 2010 thesis.
WORDS = """a after again against all among an and are as at away be because been before but by
came children come day did do down earth even every father for forth from go great had hand have
he her him his i if in into is it king know land made man many may me men might more my no not now
o of on one or our out over pass people power said say shall should so son that the their them
then there therefore these they things this those thus time to up upon us was we were which who
will with words would you your"""
NOVELISTS = ("Dickens", "Eliot", "CBronte", "Thackeray", "Trollope", "Gaskell")
PUBLISHED_SETTINGS = {"word_list": WORDS.split(), "open_set": False}


def run_attribution(case, method="ridge", **settings):
    return find_method("attribute", method).run(case, **settings)


def select_novel_blocks(novels):
    """Return the first four blocks of 4,000 words of each novel by NOVELISTS."""
    spans = [(index * 4000, (index + 1) * 4000) for index in range(4)]
    return [block for t in novels if t.author in NOVELISTS for block in t.copy_excerpts(spans)]


def get_open_choice(finding):
    name, posterior = finding.scores[0]
    return "latent" if finding.values["latent_author"] > posterior else name


def run_study(known, papers):
    absent, present = Case(known, papers), Case(known + papers[:25], papers[25:])
    findings = run_attribution(absent, "nsc", **PUBLISHED_SETTINGS).findings
    posteriors = [finding.scores[0][1] for finding in findings]
    row = {
        "Closed: over 0.9": sum(p > 0.9 for p in posteriors),
        "Highest": f"{max(posteriors):.4f}",
    }
    for adjustment, suffix in (("none", ""), ("published", ", size-adjusted")):
        for case, expected, title in (
            (absent, "latent", "Latent of 51"),
            (present, "Hamilton", "Kept of 26"),
        ):
            result = run_attribution(
                case, "nsc_open", size_adjustment=adjustment, **PUBLISHED_SETTINGS
            )
            row[title + suffix] = sum(get_open_choice(f) == expected for f in result.findings)
    return row
