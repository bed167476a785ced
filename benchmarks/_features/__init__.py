"""The work of the `features` benchmark: its inputs, and one module for each interface."""
