"""One module for each subcommand of `course`, with `arguments(parser)` and `run(args)`."""
