"""Small cases from the synthetic corpus, with one cache for the models that they share."""

from analysis.core.case import Case
from analysis.core.method import find_method
from tests.support.corpora import MemoryCacheContext
from tests.support.synthetic import build_small_corpus

CONTEXT = MemoryCacheContext()
KNOWN = list(build_small_corpus()[:24])  # Ash, Birch, Cedar and Elm
BY_ASH, BY_BIRCH, BY_OUTSIDER = QUESTIONED = list(build_small_corpus()[48:])


def run_attribution(method="ridge", known=KNOWN, questioned=QUESTIONED, background=(), **settings):
    case = Case(list(known), list(questioned), list(background))
    return find_method("attribute", method).run(case, CONTEXT, **settings)
