"""Everything that the user can do while reviewing: one table, and the dock that offers it."""
