"""The methods of the two papers, their features, and the baselines of the second."""
