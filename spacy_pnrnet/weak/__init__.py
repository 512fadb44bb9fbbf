"""Labels that no person gave: labellers, their pseudo-labels, noise, and plain text."""
