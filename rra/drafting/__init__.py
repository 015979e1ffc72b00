"""A plan made by rules: the paper gives the tasks, the code the commands, a trial the links."""
