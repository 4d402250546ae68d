"""`python -m clgen` is the `clgen` command."""

from clgen.cli import main

if __name__ == "__main__":
    main()
