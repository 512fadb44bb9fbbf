"""What is on a Doc, and its one way on and off: mentions, attributes and coverage."""
