"""Reading the events. `db.events` writes them."""
