"""Runs the command as `python -m forepanel`."""

from forepanel.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
