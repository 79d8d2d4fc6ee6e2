"""The `firewalker` command, one subcommand a file."""
