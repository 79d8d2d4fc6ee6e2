"""The grid world and its rewards, Q-learning, the network and policy files."""
