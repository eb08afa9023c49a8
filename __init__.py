"""Cornering and rail grinding in PyBullet, as Gymnasium environments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from railgrind.agents.sb3 import make_sb3_vec_env
from railgrind.common.versions import VERSION
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.numeric_infos import numeric_info
from railgrind.envs.registry import get_task, register
from railgrind.envs.terms.term import Cost, Ending, Observation, Reward
from railgrind.envs.validation import ServerValidation, VectorServerValidation

if TYPE_CHECKING:
    from railgrind.agents.evaluation.aggregation import aggregate
    from railgrind.agents.evaluation.comparison import evaluate
    from railgrind.agents.evaluation.outputs import record
    from railgrind.agents.export.networks import export_policy
    from railgrind.agents.optimal.lap import optimal_lap
    from railgrind.agents.policy import load_policy
    from railgrind.agents.scripted.drivers import scripted_policy
    from railgrind.agents.search.playtest import playtest
    from railgrind.audit.auditor import Auditor
    from railgrind.envs.multi_agent import parallel_env

__version__ = VERSION
__all__ = [
    "Auditor",
    "Config",
    "Cost",
    "Course",
    "Ending",
    "Observation",
    "Reward",
    "ServerValidation",
    "VectorServerValidation",
    "aggregate",
    "evaluate",
    "export_policy",
    "get_task",
    "load_policy",
    "make_sb3_vec_env",
    "numeric_info",
    "optimal_lap",
    "parallel_env",
    "playtest",
    "record",
    "register",
    "scripted_policy",
]

# Loaded on first use, so that making an env does not wait for them.
_HOMES = {
    "Auditor": "railgrind.audit.auditor",
    "aggregate": "railgrind.agents.evaluation.aggregation",
    "evaluate": "railgrind.agents.evaluation.comparison",
    "export_policy": "railgrind.agents.export.networks",
    "load_policy": "railgrind.agents.policy",
    "optimal_lap": "railgrind.agents.optimal.lap",
    "parallel_env": "railgrind.envs.multi_agent",
    "playtest": "railgrind.agents.search.playtest",
    "record": "railgrind.agents.evaluation.outputs",
    "scripted_policy": "railgrind.agents.scripted.drivers",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'railgrind' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_HOMES]
