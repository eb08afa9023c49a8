"""Race: a GrindRace lap against rivals."""

from dataclasses import replace

from railgrind.envs.tasks.grind_race import GRIND_RACE
from railgrind.envs.terms.rivals import RIVALS, STANDING
from railgrind.envs.terms.scoring import RACE_REWARDS

RACE = replace(
    GRIND_RACE,
    observations=GRIND_RACE.observations + RIVALS + STANDING,
    rewards=GRIND_RACE.rewards + RACE_REWARDS,
    rivals=3,
)
