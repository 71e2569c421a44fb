"""The SQL source, target and ledger, written once over any dialect."""
