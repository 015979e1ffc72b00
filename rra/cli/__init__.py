"""Parse the command line, call one function, and print."""
