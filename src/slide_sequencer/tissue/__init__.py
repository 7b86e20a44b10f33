"""Background, padding, masks and slide splitting: functions on arrays."""
