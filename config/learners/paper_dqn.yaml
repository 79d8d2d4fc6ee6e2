# The paper's DQN: the whole state matrix, tanh, the mean squared error and Adam.
planner: paper_dqn
episodes: 2000
visited_reward: -0.25
random_starts: false
discount: 0.95
epsilon: 0.5
epsilon_decay: 0.99
see_visited: true
hidden: [64, 64]
learning_rate: 0.002
replay_size: 5000
batch_size: 32
steps_per_update: 4
target_every: 50
