"""Results as Vega-Lite figures, as files for a paper, and as a report."""

NO_FONT = 3  # the exit code of `converter`, which only its own process imports
