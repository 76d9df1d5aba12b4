"""Parse the four query modes into one syntax tree."""
