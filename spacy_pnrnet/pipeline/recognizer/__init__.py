"""The `pnrnet` component."""
