"""Tables kept in the database, to be used by id."""
