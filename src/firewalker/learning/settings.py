"""Everything that can be set about learning. The defaults are those of the planners."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from firewalker.options import Options

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**15)]

PAPER_REWARDS = {"visited_reward": -0.25}
"""Where the paper differs from the defaults of `Rewards`."""

TEXTBOOK = {
    "hidden": (64, 64),
    "learning_rate": 0.001,
    "adam_beta1": 0.9,
    "adam_epsilon": 1e-8,
    "steps_per_update": 4,
}
"""The defaults that suit a DQN that learns from small, sampled batches."""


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
    """What both learners share."""

    seed: int = Field(0, ge=0, lt=2**63)
    """One seed gives one result."""
    episodes: Count | None = None
    """Train for this many episodes; without it, until the policy has settled at every cell."""
    max_steps: Count | None = None
    """Give up after this many steps in the world; without it, 50,000 a cell and episode."""
    discount: float = Field(1.0, gt=0, le=1)
    """Gamma. Below 1, the best policy need not be the cheapest path."""
    epsilon: Share = 0.1
    """The chance of a random move in the first episode."""
    epsilon_decay: Share = 1.0
    """Epsilon is multiplied by this after each episode."""
    epsilon_min: Share = 0.0
    """Epsilon decays no further than this."""
    random_starts: bool = True
    """Deal out every pair of cell and first move in turn, instead of beginning at the start."""
    episode_steps: Count = 32
    """With random starts, cut an episode short after this many steps; other starts do the rest."""

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        if self.episodes is None and not self.can_settle:
            raise ValueError(
                "'episodes' is missing; with a fixed start, a discount, a visited reward or a "
                "replay size, a learner cannot tell by itself when it is done"
            )
        return self

    @property
    def can_settle(self) -> bool:
        """Whether experience alone can show that the policy is the best at every cell."""
        return self.random_starts and self.visited_reward is None and self.discount == 1


class TableSettings(Settings):
    """Tabular Q-learning."""

    planner: Literal["q_learning"] = "q_learning"
    """The learner that these settings are for."""
    learning_rate: float = Field(1.0, gt=0, le=1)
    """Alpha, the share of each error that is corrected; 1 suits a world without chance."""


class DQNSettings(Settings):
    """The deep Q-network. With a `replay_size`, the defaults are those of `TEXTBOOK`."""

    planner: Literal["dqn"] = "dqn"
    """The learner that these settings are for."""
    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((32,), min_length=1)
    """The width of each tanh layer, such as 64,64."""
    learning_rate: float = Field(0.01, gt=0, le=1)
    """Adam's step size."""
    adam_beta1: float = Field(0.0, ge=0, lt=1)
    """Adam's momentum."""
    adam_epsilon: float = Field(100.0, gt=0)
    """Adam's epsilon. A large one lets the steps shrink with the error, so the values converge."""
    replay_size: int | None = Field(None, ge=1, le=1_000_000)
    """Sample from this many latest steps; without it, replay each distinct step at each update."""
    batch_size: int = Field(32, ge=1, le=4096)
    """The steps sampled for an update, where there is a replay size."""
    see_visited: bool = False
    """Mark the episode's visited cells in the state matrix, as the paper does."""
    steps_per_update: int | None = Field(None, ge=1, le=1_000_000)
    """Steps in the world between updates; without it, 8 for each cell."""
    target_every: Count = 1
    """Updates between copies to the target network; 1 is the same as having none."""
    double_q: bool = False
    """Let the network choose the next move and the target network value it."""
    device: str = "cpu"
    """Where torch runs, such as cpu or cuda."""

    @field_validator("hidden", mode="before")
    @classmethod
    def _split(cls, widths: Any) -> Any:
        return str(widths).split(",") if isinstance(widths, str | int) else widths

    @model_validator(mode="before")
    @classmethod
    def _textbook(cls, values: dict[str, Any]) -> dict[str, Any]:
        return TEXTBOOK | values if values.get("replay_size") else values

    @model_validator(mode="after")
    def _can_remember(self) -> Self:
        if self.see_visited and self.replay_size is None:
            raise ValueError("'replay_size' is missing, which 'see_visited' needs")
        return self

    @property
    def can_settle(self) -> bool:
        return super().can_settle and self.replay_size is None
