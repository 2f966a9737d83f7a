"""Sources, reading, splits, scaling, calendar features and windows."""
