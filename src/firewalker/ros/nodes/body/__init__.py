"""The node `body`."""
