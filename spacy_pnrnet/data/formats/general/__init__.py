"""General formats: JSON, tables, Parquet, DocBin and text."""
