"""Parse the command line, call one workflow function, and print."""
