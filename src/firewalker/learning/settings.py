"""Everything that can be set about learning. The defaults are those of the planners."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from firewalker.options import Options

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**15)]

PAPER_REWARDS = {"visited_reward": -0.25}
"""Where the paper differs from the defaults of `Rewards`."""


class Rewards(Options):
    """The paper's five reward rules."""

    move_reward: float = -0.05
    """For a move, times its cost: its length in cells times the cost of the cell entered."""
    bump_reward: float = -0.75
    """For moving into an obstacle or off the grid; the robot stays where it is."""
    visited_reward: float | None = None
    """For entering a cell again in one episode, in place of the move reward; the paper: -0.25."""
    goal_reward: float = 1.0
    """For reaching the goal by a move of cost 1."""
    lost_below: float = Field(-0.5, lt=0)
    """An episode is lost when its return falls below this times the number of cells."""


class Settings(Rewards):
    """What the learners on one map share."""

    steps_per_cell: ClassVar[int] = 50_000
    """The default of `max_steps`, for each cell and episode."""

    seed: int = Field(0, ge=0, lt=2**63)
    """One seed gives one result."""
    episodes: Count | None = None
    """Train for this many episodes; without it, until the policy has settled at every cell."""
    max_steps: Count | None = None
    """Give up after this many steps in the world; by default 50,000 a cell and episode, or
    5,000 for paper_dqn."""
    discount: float = Field(1.0, gt=0, le=1)
    """Gamma. Below 1, the best policy need not be the cheapest path."""
    epsilon: Share = 0.1
    """The chance of a random move in the first episode."""
    epsilon_decay: Share = 1.0
    """Epsilon is multiplied by this after each episode."""
    epsilon_min: Share = 0.0
    """Epsilon decays no further than this."""
    random_starts: bool = True
    """Use exploring starts: begin with every pair of cell and move in turn, not at the start."""
    episode_steps: Count = 32
    """With random starts, cut an episode short after this many steps; other starts do the rest."""

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        if self.episodes is None and not self.can_settle:
            raise ValueError(
                "'episodes' is missing; with a fixed start, a discount, a visited reward or "
                "visited cells in view, a learner cannot tell by itself when it is done"
            )
        return self

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        for name, reason in idle_settings(self.__dict__).items():
            raise ValueError(f"'{name}' would do nothing {reason}; leave it out")
        return self

    @property
    def can_settle(self) -> bool:
        """Whether experience alone can show that the policy is the best at every cell."""
        return self.random_starts and self.visited_reward is None and self.discount == 1


def idle_settings(values: Mapping[str, Any]) -> dict[str, str]:
    """Those of a learner's `Settings` that are not at their default to no effect, and why."""
    is_decaying = values["epsilon_decay"] < 1
    reasons = {
        "episode_steps": (not values["random_starts"], "without random starts"),
        "epsilon_decay": (values["epsilon"] == values["epsilon_min"], "with epsilon at its least"),
        "epsilon_min": (not is_decaying, "without an epsilon_decay below 1"),
    }
    return {
        name: reason
        for name, (is_idle, reason) in reasons.items()
        if is_idle and values[name] != Settings.model_fields[name].default
    }


class TableSettings(Settings):
    """Tabular Q-learning."""

    planner: Literal["q_learning"] = "q_learning"
    """The learner that these settings are for."""
    learning_rate: float = Field(1.0, gt=0, le=1)
    """Alpha, the share of each error that is corrected; 1 suits a world without chance."""


class PaperDQNSettings(Settings):
    """The paper's dense network, on one map."""

    steps_per_cell: ClassVar[int] = 5_000

    planner: Literal["paper_dqn"] = "paper_dqn"
    """The learner that these settings are for."""
    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((64, 64), min_length=1)
    """The width of each tanh layer, such as 64,64."""
    learning_rate: float = Field(0.003, gt=0, le=1)
    """Adam's step size."""
    adam_beta1: float = Field(0.9, ge=0, lt=1)
    """Adam's momentum."""
    adam_epsilon: float = Field(1e-8, gt=0)
    """Adam's epsilon."""
    replay_size: int = Field(5000, ge=1, le=1_000_000)
    """Sample from this many latest steps."""
    batch_size: int = Field(128, ge=1, le=4096)
    """The steps sampled for an update."""
    see_visited: bool = False
    """Mark the episode's visited cells in the state matrix, as the paper does."""
    steps_per_update: int = Field(4, ge=1, le=1_000_000)
    """Steps in the world between updates."""
    target_every: Count = 20
    """Updates between copies to the target network; 1 is the same as having none."""
    double_q: bool = False
    """Let the network choose the next move and the target network value it. dqn always does."""
    device: str = "cpu"
    """Where torch runs, such as cpu or cuda."""

    @field_validator("hidden", mode="before")
    @classmethod
    def _split(cls, widths: Any) -> Any:
        return str(widths).split(",") if isinstance(widths, str | int) else widths

    @model_validator(mode="after")
    def _has_two_networks(self) -> Self:
        if self.double_q and self.target_every == 1:
            raise ValueError(
                "'double_q' would do nothing, as the two networks are the same; "
                "raise 'target_every' above 1"
            )
        return self

    @property
    def can_settle(self) -> bool:
        """Not if it sees the visited cells, as a cell is then many states."""
        return super().can_settle and not self.see_visited


class DQNSettings(Options):
    """The convolutional, recurrent network, on random maps.

    Its rewards keep to the range that its training is scaled for.
    """

    planner: Literal["dqn"] = "dqn"
    """The learner that these settings are for."""
    seed: int = Field(0, ge=0, lt=2**63)
    """One seed gives one result."""
    episodes: Count = 120_000
    """Train for this many episodes, and a few more to finish with the last maps."""
    move_reward: float = Field(Rewards.model_fields["move_reward"].default, ge=-0.1, le=-0.01)
    """For a move, times its cost: its length in cells times the cost of the cell entered."""
    bump_reward: float = Field(Rewards.model_fields["bump_reward"].default, ge=-2, le=-0.2)
    """For moving into an obstacle or off the grid; the robot stays where it is."""
    goal_reward: float = Field(Rewards.model_fields["goal_reward"].default, ge=0, le=2)
    """For reaching the goal by a move of cost 1."""
    epsilon: Share = 1.0
    """The chance of a random move at first. It falls in a line to a tenth of that at the end."""
    learning_rate: float = Field(0.012, gt=0, le=1)
    """Adam's step size, which falls to 0 over the second half of the training."""
    target_every: Count = 5
    """Updates between copies to the target network."""
    device: str = "cpu"
    """Where torch runs, such as cpu or cuda."""
