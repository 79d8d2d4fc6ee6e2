# The paper's Q-learning, with a learning rate small enough to give its slow curve.
planner: q_learning
episodes: 2000
visited_reward: -0.25
random_starts: false
discount: 0.95
epsilon: 0.5
epsilon_decay: 0.99
learning_rate: 0.004
