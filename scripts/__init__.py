"""Set-up, and the steps of project.yml."""
