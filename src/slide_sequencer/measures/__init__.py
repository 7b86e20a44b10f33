"""Shape features, HOG, pose search and similarity: functions on arrays."""
