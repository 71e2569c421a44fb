"""The `dbmig` command."""
