"""From gold to a pipeline: configs, the schedule, runs and resuming, and packaging."""
