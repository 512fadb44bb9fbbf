"""Names: term lists and ontologies, matching, abbreviations, and the index for linking."""
