"""From gold to a pipeline: the recipe, the stages that follow it, and what a run leaves."""
