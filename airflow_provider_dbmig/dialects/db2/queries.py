"""Db2's SYSCAT views. They pad a schema's name to eight characters."""

from ..common.catalog import Queries
from ..session import VALUE

# The code page, and NULL in a database that is set to treat empty text as Oracle does.
TEXT_RULES = """SELECT codepage, LENGTH('') FROM syscat.columns
WHERE tabschema = 'SYSIBM' AND tabname = 'SYSTABLES' AND colname = 'NAME'"""

INDEX_NAMES = f"SELECT indname FROM syscat.indexes WHERE tabschema = {VALUE} AND tabname = {VALUE}"

# A table's organisation, and whether more than its primary key decides where a scan meets a row:
# through an index, a dimension (which has one), a range partition or a database partition.
PLACEMENT = f"""
SELECT t.tableorg, CASE WHEN EXISTS (
        SELECT 1 FROM syscat.indexes i
        JOIN syscat.indexcoluse k ON k.indschema = i.indschema AND k.indname = i.indname
        LEFT JOIN syscat.columns c
            ON c.tabschema = i.tabschema AND c.tabname = i.tabname AND c.colname = k.colname
        WHERE i.tabschema = t.tabschema AND i.tabname = t.tabname AND k.colorder <> 'I'
            AND COALESCE(c.keyseq, 0) = 0)
    OR EXISTS (SELECT 1 FROM syscat.datapartitionexpression p
        WHERE p.tabschema = t.tabschema AND p.tabname = t.tabname)
    OR EXISTS (SELECT 1 FROM syscat.columns c
        WHERE c.tabschema = t.tabschema AND c.tabname = t.tabname AND c.partkeyseq > 0
            AND COALESCE(c.keyseq, 0) = 0)
    THEN 1 ELSE 0 END
FROM syscat.tables t WHERE t.tabschema = {VALUE} AND t.tabname = {VALUE} AND t.type = 'T'"""

SEQUENCES = f"""
SELECT seqname, COALESCE(nextcachefirstvalue, start), increment, minvalue, maxvalue,
       CASE cycle WHEN 'Y' THEN 1 ELSE 0 END
FROM syscat.sequences WHERE seqschema = {VALUE} AND seqtype = 'S' ORDER BY seqname"""

_RULE = """CASE r.{} WHEN 'C' THEN 'CASCADE' WHEN 'N' THEN 'SET NULL' WHEN 'R' THEN 'RESTRICT'
    ELSE 'NO ACTION' END"""


def _named(alias: str) -> str:
    return f"{alias}.tabschema = {VALUE} AND {alias}.tabname IN ({{names}})"


TRIGGERS = f"""SELECT tabname, trigname, text FROM syscat.triggers
    WHERE tabschema = {VALUE} ORDER BY trigname"""

QUERIES = Queries(
    place="SELECT RTRIM(CURRENT SERVER), RTRIM(CURRENT SCHEMA) FROM SYSIBM.SYSDUMMY1",
    schemas="""SELECT RTRIM(schemaname) FROM syscat.schemata
        WHERE schemaname NOT LIKE 'SYS%' AND schemaname NOT IN ('NULLID', 'SQLJ')""",
    catalogs="",
    names=f"""SELECT tabname, CASE type WHEN 'T' THEN 1 ELSE 0 END FROM syscat.tables
        WHERE tabschema = {VALUE} AND type IN ('T', 'V', 'S', 'N')""",
    others=f"""
        SELECT CASE type WHEN 'A' THEN 'alias' WHEN 'N' THEN 'nickname' ELSE 'view' END, tabname
        FROM syscat.tables WHERE tabschema = {VALUE} AND type IN ('V', 'S', 'A', 'N')
        UNION ALL SELECT 'routine', routinename FROM syscat.routines
        WHERE routineschema = {VALUE} AND origin <> 'S'
        UNION ALL SELECT 'sequence', seqname FROM syscat.sequences
        WHERE seqschema = {VALUE} AND seqtype = 'S'""",
    taken=f"SELECT indname FROM syscat.indexes WHERE indschema = {VALUE} AND LEFT(tabname, 6) <> '_dbmig'",
    tables=f"""
        SELECT t.tabname, CASE WHEN t.type IN ('V', 'N') THEN 1 ELSE 0 END, t.card,
            CASE WHEN t.card > 0 THEN t.card * t.avgrowsize END, t.remarks,
            (SELECT COUNT(*) FROM syscat.triggers g
             WHERE g.tabschema = t.tabschema AND g.tabname = t.tabname),
            CASE WHEN t.control IN ('R', 'C', 'B') THEN 'row or column access control'
                 WHEN t.protectiongranularity IN ('R', 'B') THEN 'security labels' END,
            CASE WHEN t.temporaltype <> 'N' THEN 'its periods'
                 WHEN t.tableorg = 'C' THEN 'its organisation by column' END
        FROM syscat.tables t WHERE {_named("t")} AND t.type IN ('T', 'V', 'S', 'N')""",
    columns=f"""
        SELECT c.tabname, c.colname, RTRIM(COALESCE(d.sourcename, c.typename)),
            COALESCE(d.length, c.length), COALESCE(d.scale, c.scale), c.typestringunits,
            c.stringunitslength, COALESCE(d.codepage, c.codepage), c.nulls, c.identity, c.generated,
            COALESCE(i.nextcachefirstvalue, i.start), i.increment, c.remarks, c.default, c.text
        FROM syscat.columns c
        LEFT JOIN syscat.datatypes d ON d.typeschema = c.typeschema AND d.typename = c.typename
            AND d.metatype = 'T' AND d.typemodulename IS NULL
        LEFT JOIN syscat.colidentattributes i
            ON i.tabschema = c.tabschema AND i.tabname = c.tabname AND i.colname = c.colname
        WHERE {_named("c")} ORDER BY c.tabname, c.colno""",
    indexes=(
        f"""SELECT i.tabname, i.indname,
            CASE i.uniquerule WHEN 'P' THEN 'P' WHEN 'U' THEN 'U' ELSE 'N' END,
            CASE WHEN k.virtual <> 'N' THEN 1 WHEN i.nullkeys = 'N' THEN 2 ELSE 0 END, k.colname,
            CASE k.colorder WHEN 'D' THEN 1 ELSE 0 END, CAST(NULL AS VARCHAR(1))
        FROM syscat.indexes i
        JOIN syscat.indexcoluse k ON k.indschema = i.indschema AND k.indname = i.indname
        WHERE {_named("i")} AND i.indextype IN ('REG', 'CLUS') AND k.colorder <> 'I'
        ORDER BY i.tabname, i.indschema, i.indname, k.colseq""",
    ),
    checks=f"""
        SELECT k.tabname, k.constname, k.text, CASE c.enforced WHEN 'Y' THEN 1 ELSE 0 END
        FROM syscat.checks k JOIN syscat.tabconst c
            ON c.tabschema = k.tabschema AND c.tabname = k.tabname AND c.constname = k.constname
        WHERE {_named("k")} AND k.type = 'C' ORDER BY k.tabname, k.constname""",
    links=f"""
        SELECT r.constname, RTRIM(r.tabschema), r.tabname, RTRIM(r.reftabschema), r.reftabname,
            {_RULE.format("deleterule")}, {_RULE.format("updaterule")}, '', k.colname, q.colname
        FROM syscat.references r
        JOIN syscat.keycoluse k
            ON k.tabschema = r.tabschema AND k.tabname = r.tabname AND k.constname = r.constname
        JOIN syscat.keycoluse q ON q.tabschema = r.reftabschema AND q.tabname = r.reftabname
            AND q.constname = r.refkeyname AND q.colseq = k.colseq
        WHERE {{match}} ORDER BY r.tabschema, r.tabname, r.constname, k.colseq""",
    link_ends=(("r.tabschema", "r.tabname"), ("r.reftabschema", "r.reftabname")),
    view=f"SELECT text FROM syscat.views WHERE viewschema = {VALUE} AND viewname = {VALUE}",
    uses=f"""
        SELECT RTRIM(COALESCE(t.base_tabschema, d.bschema)), COALESCE(t.base_tabname, d.bname)
        FROM syscat.tables t
        LEFT JOIN syscat.tabdep d ON d.tabschema = t.tabschema AND d.tabname = t.tabname
        WHERE t.tabschema = {VALUE} AND t.tabname = {VALUE}
            AND COALESCE(t.base_tabname, d.bname) IS NOT NULL""",
)
