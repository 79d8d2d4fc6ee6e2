"""Map files, cell geometry, the costmap and the state matrix."""
