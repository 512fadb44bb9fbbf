"""The steps of project.yml. Paths are relative to the project, where Weasel runs them."""
