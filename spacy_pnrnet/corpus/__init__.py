"""Records to Docs: repair, alignment, splits and the data check."""
