"""One file a task: its observation and its courses. `scoring` holds the reward and the endings."""

from railgrind.envs.tasks.cornering import CORNERING
from railgrind.envs.tasks.grind_race import GRIND_RACE
from railgrind.envs.tasks.rail_grind import RAIL_GRIND
from railgrind.envs.tasks.sandbox import SANDBOX

TASKS = {f"{task.name}-v0": task for task in (CORNERING, RAIL_GRIND, GRIND_RACE, SANDBOX)}
