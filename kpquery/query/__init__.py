"""Parse the four query modes into one syntax tree, and evaluate it with one matcher."""
