"""What an operator does from the command line: backups, restores and keys."""
