"""Reading and checking term lists and ontologies."""
