"""Annotation files to DocBins. Readers yield records; everything else happens once, after them."""
