"""From records to Docs that are ready for training, and the data check."""
