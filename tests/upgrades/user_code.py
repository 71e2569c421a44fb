"""The user's functions that the fixtures were written with.

Stored jobs refer to the handler by name, and stored watermarks to the transform by its source
text. Changing either makes it a different function to dbmig.
"""


def record_effects(rows, connection):
    values = ", ".join(f"({row['n']})" for row in rows)
    connection.cursor().execute(f"INSERT INTO effects VALUES {values}")


def keep_rows(batch):
    return batch
