"""A rail as a user describes it, and the sampled path that follows from that."""

from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Model, NonNegative, Numbers, Points3
from railgrind.rails.frames import carried_ups
from railgrind.rails.spline import Curve, fit_curve

SAMPLE_SPACING = 0.25  # m


class RailEvent(Model):
    at: Annotated[float, Field(ge=0, le=1)]  # fraction of the rail's length
    name: str
    exit: bool = False


class Rail(Model):
    """A smooth path for the feet, or for the hands, through `points`."""

    points: Points3
    closed: bool = False
    roll_deg: Numbers | None = None  # at each point, about the tangent; right is positive
    up_vectors: Points3 | None = None  # at each point, in place of the carried up
    hang: bool = False  # a zipline, which carries the body beneath it
    automatic: bool = True
    jump_off: bool = True
    search_radius: Annotated[float, Field(gt=0, le=100)] = 1.0  # m
    cooldown: NonNegative = 1.0  # s
    events: Annotated[tuple[RailEvent, ...], Field(max_length=10_000)] = ()

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_points(cls, value: Any) -> Any:
        return {"points": value} if isinstance(value, list | tuple | np.ndarray) else value

    @model_validator(mode="after")
    def _check_path(self) -> Self:
        for name in ("roll_deg", "up_vectors"):
            values = getattr(self, name)
            if values is not None and len(values) != len(self.points):
                raise InputError(f"{name} has {len(values)} rows for {len(self.points)} points")
        _ = self.ups  # a path that cannot be ridden is refused now, not at a reset
        return self

    @cached_property
    def curve(self) -> Curve:
        return fit_curve(self.points, self.closed, SAMPLE_SPACING)

    @property
    def length(self) -> float:
        """Metres along the curve."""
        return self.curve.length

    @cached_property
    def ups(self) -> Floats:
        """The unit up vector at each sample of `curve`."""
        positions, tangents, _, length = self.curve
        if self.up_vectors is None:
            ups = carried_ups(positions, tangents, self.closed, length / (len(positions) - 1))
        else:
            ups = self._given_ups(self.up_vectors)
        if self.roll_deg is None:
            return ups
        rolls = np.unwrap(np.radians(np.append(self.roll_deg, self.roll_deg[0])))
        roll = np.interp(self.curve.places, np.arange(len(rolls)), rolls)[:, None]
        return np.asarray(ups * np.cos(roll) + np.cross(tangents, ups) * np.sin(roll))

    def _given_ups(self, vectors: Floats) -> Floats:
        tangents = self.curve.tangents
        ups = np.column_stack([self.curve.spread(column) for column in vectors.T])
        ups -= tangents * np.sum(ups * tangents, axis=1, keepdims=True)
        sizes = np.linalg.norm(ups, axis=1, keepdims=True)
        if sizes.min() < 1e-6:
            point = round(self.curve.places[sizes.argmin()]) + 1
            raise InputError(f"up_vectors: zero or along the rail near point {point}")
        ups /= sizes
        if self.closed:
            ups[-1] = ups[0]
        return ups
