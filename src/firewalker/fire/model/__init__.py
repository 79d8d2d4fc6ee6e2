"""How a fire spreads, and what is known of it."""
