"""The three kinds of term. docs/extending.md shows how to write them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple, TypeVar, get_args

from numpy.typing import ArrayLike

from railgrind.common.errors import InputError
from railgrind.envs.terms.view import StateView

CountsAs = Literal["failure", "success", "timeout"]


class Compiled(NamedTuple):
    """Stands for the function of a built-in term, which runs in a kernel with all of its kind."""

    kind: str
    number: int
    offset: int = 0  # among the elements of an observation's block


TermFunction = Callable[[StateView], ArrayLike] | Compiled


@dataclass(frozen=True)
class Term:
    name: str
    function: TermFunction

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} {self.name!r}"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or not self.name.isprintable():
            raise InputError(f"{self}: its name must be printable text")
        built_in = isinstance(self.function, Compiled) and self.function.kind == type(self).__name__
        if not (built_in or callable(self.function)):
            raise InputError(f"{self}: needs a function of the state, not {self.function!r:.60}")

    def _require(self, condition: bool, rule: str) -> None:
        if not condition:
            raise InputError(f"{self}: {rule}")


@dataclass(frozen=True)
class Observation(Term):
    """One element of the observation. Its value is clipped to `low` and `high`.

    `mirror` says what it is when left and right trade places: 1 for the same, -1 for its negative,
    or the name of another element, with a leading "-" for that one's negative.
    """

    low: float = -math.inf
    high: float = math.inf
    mirror: int | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        numbers = isinstance(self.low, Real) and isinstance(self.high, Real)
        self._require(numbers and self.low < self.high, "low must be a number below high")
        named = isinstance(self.mirror, str)
        self._require(named or self.mirror in (None, 1, -1), "mirror must be 1, -1 or a name")


@dataclass(frozen=True)
class Reward(Term):
    """`function` gives this step's amount. `weight` is the default of the setting `reward.NAME`.

    `mirror=1` says that the amount is the same when left and right trade places.
    """

    weight: float = 1.0
    mirror: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        usable = "." not in self.name and self.name[0] != "_" and self.name != "violation"
        self._require(usable, 'its name may not hold ".", begin with "_" or be "violation"')
        finite = isinstance(self.weight, Real) and math.isfinite(self.weight)
        self._require(finite, "weight must be a finite number")
        self._require(self.mirror in (None, 1), "mirror must be 1, or left out")


@dataclass(frozen=True)
class Ending(Term):
    """Ends each episode for which `function` is true, with `name` as its outcome.

    A "failure" earns the reward `fail` and a "success" earns `finish`. A "timeout" truncates.
    `mirror` is as for a reward.
    """

    counts_as: CountsAs = "failure"
    mirror: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        kinds = get_args(CountsAs)
        self._require(self.counts_as in kinds, f"counts_as must be one of {', '.join(kinds)}")
        self._require(self.mirror in (None, 1), "mirror must be 1, or left out")


def block(number: int, *elements: tuple[str, float, float, int | str]) -> tuple[Observation, ...]:
    """The observations that one law writes, each from its name, bounds and mirror rule."""
    return tuple(
        Observation(name, Compiled("Observation", number, offset), low, high, mirror)
        for offset, (name, low, high, mirror) in enumerate(elements)
    )


AnyTerm = TypeVar("AnyTerm", bound=Term)


def users_terms(terms: Iterable[AnyTerm]) -> list[AnyTerm]:
    return [term for term in terms if not isinstance(term.function, Compiled)]
