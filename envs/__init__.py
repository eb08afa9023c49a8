"""The Gymnasium envs, controls and validation wrappers. Importing this registers the ids."""

import gymnasium as gym

ENV_IDS = tuple(
    f"railgrind/{name}" for name in ("Cornering-v0", "RailGrind-v0", "GrindRace-v0", "Sandbox-v0")
)

for _id in ENV_IDS:
    gym.register(
        _id,
        entry_point="railgrind.envs.single:RailgrindEnv",
        vector_entry_point="railgrind.envs.vector:RailgrindVectorEnv",
        kwargs={"task": _id.removeprefix("railgrind/")},
    )
