"""Results as Rich renderables, for both the command line and the terminal UI."""
