"""A log's speeds and turn rates off the rails, to be plotted against the rules."""

import numpy as np

from railgrind.audit.breaches import blamed_steps
from railgrind.audit.timeline import running_total
from railgrind.audit.verdict import AuditResult
from railgrind.common.schema import Floats, Mask

_SPAN = 0.25  # s that each sample stands for


def turning_samples(verdict: AuditResult) -> tuple[Floats, Floats, Mask]:
    """Speeds in m/s, turn rates in rad/s, and which samples lie in a violation."""
    log = verdict.log
    starts, ends = log.timeline.spans(log.faced & verdict.footing.free, _SPAN)
    seconds = log.timeline.clock[ends] - log.timeline.clock[starts]
    whole = seconds > _SPAN / 2
    starts, ends, seconds = starts[whole], ends[whole], seconds[whole]
    stretch = verdict.footing.slopes.least_stretch
    along, turned = running_total(log.strides * stretch), running_total(log.turns)
    speeds = (along[ends] - along[starts]) / seconds
    rates = np.abs(turned[ends] - turned[starts]) / seconds
    flagged = blamed_steps(verdict.breaches, len(log.strides))[(starts + ends) // 2]
    return speeds, rates, flagged
