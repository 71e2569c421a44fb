"""After TRUNCATE, a rewriting ALTER or a swap, a table looks empty to an older snapshot.

A query takes its snapshot before it waits for its locks, so even the first in a transaction can
meet that. pg_class shows each table's file as of the snapshot, and the function as it is now.
"""

from .fragments import FIRST_USER_OID

REWRITTEN = f"""SELECT relation::regclass::text FROM pg_locks
WHERE pid = pg_backend_pid() AND relation >= {FIRST_USER_OID} AND pg_get_indexdef(relation) IS NULL
  AND pg_relation_filenode(relation)
      <> coalesce((SELECT relfilenode FROM pg_class WHERE oid = relation), 0)"""
