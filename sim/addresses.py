"""How a kernel reaches each body's own course without copying it.

Courses differ in size and many bodies may share one, so they cannot sit in one array. Instead each
body has the address of its `Geometry`'s directory.
"""

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.directory import tables_as
from railgrind.common.compiled.kernels import law
from railgrind.sim.geometry import Geometry

Addresses = NDArray[np.intp]  # one for each body


@law
def geometry_at(addresses: Addresses, body: int) -> Geometry:
    """Only compiled code can call it."""
    return tables_as(Geometry, addresses[body])
