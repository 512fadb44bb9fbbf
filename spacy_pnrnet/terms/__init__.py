"""Term lists: reading them, finding their terms, and an account of what was found."""
