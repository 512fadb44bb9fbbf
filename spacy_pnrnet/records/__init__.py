"""What every reader and writer stands on: opened files, records, offsets and options."""
