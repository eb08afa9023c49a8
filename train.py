"""The same as `railgrind train`."""

import sys

from railgrind.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
