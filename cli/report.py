"""Scores as a table."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.protocol import changed_conditions, departures_of
from railgrind.agents.evaluation.scores import Estimate, Score
from railgrind.common.files.text import printable
from railgrind.envs.options.keywords import Split

FIGURE_STYLES = {
    "win_rate": ("Won", ".1%"),
    "mean_place": ("Place", ".2f"),
    "mean_contacts": ("Contacts", ".1f"),
    "success_rate": ("Finished", ".1%"),
    "mean_completion": ("Of the way", ".1%"),
    "clean_rate": ("Clean", ".1%"),
    "mean_time": ("Time (s)", ".2f"),
    "mean_return": ("Return", ".2f"),
    "optimum_ratio": ("Over the optimum", ".3f"),
    "grind_share": ("Time on rails", ".1%"),
    "score": ("Score", ".3f"),
}
_OF_SOME_TASKS = ("win_rate", "mean_place", "mean_contacts", "score")


def print_scores(
    episodes: EpisodeSet,
    agent: Score,
    scripted: Score | None = None,
    optimum: Estimate | None = None,
) -> None:
    """Each figure with its 95% confidence interval."""
    scores = {"Agent": agent} | ({"Scripted driver": scripted} if scripted else {})
    best = [optimum] if optimum is not None and optimum.value is not None else []
    rows = []
    for name, (label, style) in FIGURE_STYLES.items():
        is_absent = name in _OF_SOME_TASKS and getattr(agent, name) is None
        if is_absent or (name == "optimum_ratio" and not best):
            continue
        estimates = [score.estimate(name) for score in scores.values()]
        estimates += best if name == "mean_time" else []
        rows.append([label, *(with_interval(estimate, style) for estimate in estimates)])
    rows.append(["Corrected ticks", *(f"{score.violations:,}" for score in scores.values())])
    print(_heading(episodes))
    if changed := changed_conditions(episodes):
        settings = ", ".join(f"{key} = {value}" for key, value in changed.items())
        print(f"Not the task's own settings: {settings}")
    if agent.score is not None and (departures := departures_of(episodes)):
        print(f"The score is outside the protocol: {'; '.join(departures)}")
    print_table(["", *scores, *(["Optimum"] if best else [])], rows)
    if agent.obstacles:
        counts = ", ".join(f"{kind} {count}" for kind, count in agent.obstacles.items())
        print(f"Where the agent's unfinished episodes ended: {counts}")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells are plain text, and are never wrapped or cut."""
    table = Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=10_000).print(table)


def _heading(episodes: EpisodeSet) -> str:
    count, cheat = len(episodes.seeds), episodes.keywords["cheat"]
    checked = episodes.checked
    kind = "given" if checked.courses else "unseen" if checked.split is Split.TEST else "training"
    repeats = f"{count} episodes of " * (count > len(checked.levels))
    count = min(count, len(checked.levels))
    courses = f"{repeats}{count} {kind} course{'s' * (count > 1)}"
    client = f", cheat {cheat}" if cheat else ""
    if (rivals := checked.racers - 1) > 0:
        opponent = printable(str(episodes.keywords.get("opponent", "the shipped racer")))
        courses += f" against {rivals} of {opponent}"
    return f"{episodes.env_id} on {courses}, rules {episodes.rules}{client}, with 95% intervals"


def with_interval(estimate: Estimate, style: str) -> str:
    if estimate.value is None:
        return "-"
    if estimate.interval is None:
        return format(estimate.value, style)
    low, high = (format(end, style).removesuffix("%") for end in estimate.interval)
    return f"{estimate.value:{style}} [{low}, {high}]"
