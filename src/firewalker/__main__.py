"""`python -m firewalker` is the `firewalker` command."""

import sys

from firewalker.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
