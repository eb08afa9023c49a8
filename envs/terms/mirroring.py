"""What an observation becomes when left and right trade places."""

from collections.abc import Sequence

from railgrind.common.errors import InputError
from railgrind.envs.terms.term import Observation


def mirror_map(terms: Sequence[Observation]) -> tuple[list[int], list[float]]:
    """The mirror image of an observation `v` is `v[order] * signs`. Gives the order and signs."""
    places = {term.name: place for place, term in enumerate(terms)}
    order, signs = [], []
    for term in terms:
        if term.mirror is None:
            raise InputError(f"{term} gives no mirror rule")
        rule = (
            term.mirror if isinstance(term.mirror, str) else "-" * (term.mirror == -1) + term.name
        )
        if (other := rule.removeprefix("-")) not in places:
            raise InputError(f"{term} is the mirror image of {other!r}, which the task lacks")
        order.append(places[other])
        signs.append(1.0 if other == rule else -1.0)
    for place, other_place in enumerate(order):
        if order[other_place] != place or signs[other_place] != signs[place]:
            raise InputError(f"the mirror rules of {terms[place]} and {terms[other_place]} differ")
    return order, signs
