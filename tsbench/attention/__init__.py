"""The attention contract, then one file a mechanism."""
