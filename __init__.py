"""Cornering and rail grinding in PyBullet, as Gymnasium environments."""

from railgrind.envs.config import Config
from railgrind.envs.courses.course import Course

__version__ = "0.1.0"
__all__ = ["Config", "Course"]
