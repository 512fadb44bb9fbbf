"""Entity linking: finding and ranking the identifiers that a mention may have."""
