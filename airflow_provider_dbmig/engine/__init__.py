"""The steps of a migration, over any source, target and ledger."""
