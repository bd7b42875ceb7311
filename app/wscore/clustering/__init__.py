"""From a table and options to a finished clustering, and what can be done with one."""
