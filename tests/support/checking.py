"""`check`, with a budget that suits small made-up levels."""

from railgrind import Config
from railgrind.agents.search.verdict import check_course

STEPS = 100_000


def review(course, config=None, steps=STEPS):
    return check_course(course, config or Config(), steps)[0]
