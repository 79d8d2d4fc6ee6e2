"""What Nav2's RViz panel and Python commander call."""
