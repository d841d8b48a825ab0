"""One module for each command. It defines a function of its own name."""
