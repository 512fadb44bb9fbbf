"""What only project.yml needs: its jobs, the paper's tables, and packaging."""
