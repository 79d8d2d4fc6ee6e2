"""The arrival-time forecast, routes that are safe in time, and the mission."""
