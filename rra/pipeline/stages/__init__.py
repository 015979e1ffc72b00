"""One module for each stage of a build, and the modules that they share."""
