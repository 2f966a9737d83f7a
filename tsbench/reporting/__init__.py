"""Tables, statistics and figures as pure functions of records. Never imports torch."""
