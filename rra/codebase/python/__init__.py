"""Python code, read and never run.

`index.Index` is the one index of syntax. `Module` is that of one file, `Program` that of the code
which a script can run, and `Flow` that of the files which a run did execute.
"""
