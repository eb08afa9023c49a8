"""Cornering and rail grinding in PyBullet, as Gymnasium environments."""

from railgrind.agents.optimal import optimal_lap
from railgrind.agents.policy import load_policy
from railgrind.agents.sb3 import make_sb3_vec_env
from railgrind.envs.config import Config
from railgrind.envs.courses.course import Course
from railgrind.envs.validation import ServerValidation, VectorServerValidation

__version__ = "0.1.0"
__all__ = [
    "Config",
    "Course",
    "ServerValidation",
    "VectorServerValidation",
    "load_policy",
    "make_sb3_vec_env",
    "optimal_lap",
]
