"""From any input to records and back: detecting a format, and calling its reader or writer."""
