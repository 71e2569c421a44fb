"""The stored key of every field of the model's records. A key never changes; a field name may."""

from ..model.cursors import Cursor, Window
from ..model.deliveries import Delivery
from ..model.increments import Changes, Increment, Mark, Occasion, Standing
from ..model.plans import (
    Branch,
    Drift,
    Extract,
    Layout,
    Leaf,
    Plan,
    Slice,
    Slicing,
    Tally,
    Ticket,
    Tolerance,
)
from ..model.provenance import Failure, Provenance
from ..model.results import TableResult
from ..model.servers import ServerIdentity
from ..model.shards import Sharding
from ..model.tables import Check, Column, Definition, Field, ForeignKey, Index, Name
from ..model.types import Type
from .records import OptionalKey, RecordFormat, pin_keys

pin_keys(
    kind="kind",
    size="size",
    scale="scale",
    most_bytes="most_bytes",
    charset="charset",
    digits="digits",
    least="least",
    unsigned="unsigned",
    zoned="zoned",
    zones="zones",
    fixed="fixed",
    parsed="parsed",
    labels="labels",
    pattern="pattern",
    refuses="refuses",
    no_empty="no_empty",
    version="version",
    specials="specials",
    ordered="ordered",
    hashable="hashable",
    enforced="enforced",
    mixed="mixed",
    dialect="dialect",
    native="native",
    base="base",
    needs="needs",
    known="known",
    collation="collation",
)(Type)
pin_keys(schema="schema", table="table")(Name)
pin_keys(
    name="name",
    type="type",
    nullable="nullable",
    generated="generated",
    formula="formula",
    virtual="virtual",
    default="default",
    counter="counter",
    attributes="attributes",
    comment="comment",
)(Column)
pin_keys(path="path", types="types", fill="fill", columns="columns")(Field)
pin_keys(
    name="name",
    columns="columns",
    unique="unique",
    plain="plain",
    portable="portable",
    descending="descending",
    constraint="constraint",
    native="native",
)(Index)
pin_keys(name="name", condition="condition")(Check)
pin_keys(
    name="name",
    child="child",
    columns="columns",
    parent="parent",
    parent_columns="parent_columns",
    on_delete="on_delete",
    on_update="on_update",
    deferrable="deferrable",
)(ForeignKey)
pin_keys(
    dialect="dialect",
    name="name",
    indexes="indexes",
    checks="checks",
    foreign_keys="foreign_keys",
    comment="comment",
    copied="copied",
    left_out="left_out",
)(Definition)
pin_keys(lower="lower", upper="upper", strays="strays")(Window)
pin_keys(name="name", type="type", timezone="timezone")(Cursor)
pin_keys(
    name="name",
    digest="digest",
    date="date",
    adds="adds",
    scope="scope",
    rows="rows",
    batch_date=OptionalKey("batch_date"),
    content_digest=OptionalKey("content_digest"),
    allow_duplicates=OptionalKey("allow_duplicates"),
)(Delivery)
pin_keys(column="column", count="count", by="by")(Sharding)
pin_keys(
    cursor="cursor",
    fit="fit",
    value="value",
    clock="clock",
    trail="trail",
    open="open",
    columns="columns",
    added="added",
    edit="edit",
    witness="witness",
    members="members",
)(Mark)
pin_keys(mode="mode", filter="filter", filled="filled")(Standing)
pin_keys(
    mode="mode",
    lane="lane",
    whole="whole",
    renews="renews",
    base="base",
    run="run",
    cursor="cursor",
    window="window",
    windows="windows",
    standings="standings",
    mark="mark",
    trusted="trusted",
    doubted="doubted",
    reset="reset",
    lacking="lacking",
    purged="purged",
    buckets="buckets",
    stride="stride",
    bucket_version=OptionalKey("bucket_version"),
    corrects="corrects",
    notes="notes",
)(Increment)
pin_keys(inserted="inserted", updated="updated", deleted="deleted", kept="kept")(Changes)
pin_keys(
    run="run",
    due="due",
    began="began",
    backfill="backfill",
    cleared="cleared",
    interval="interval",
    timezone="timezone",
    dag_id="dag_id",
    run_id="run_id",
)(Occasion)
pin_keys(name="name", columns="columns")(Branch)
pin_keys(
    label="label",
    origin="origin",
    columns="columns",
    key="key",
    definition="definition",
    counters="counters",
    filter="filter",
    detail="detail",
    cursor="cursor",
    cursor_sql="cursor_sql",
    recipe="recipe",
    unbound="unbound",
    volatile=OptionalKey("volatile"),
    delivery="delivery",
    branches="branches",
    sparse="sparse",
    members="members",
    origin_column="origin_column",
    inner="inner",
    fields="fields",
    notes="notes",
    rows="rows",
    size="size",
)(Extract)
pin_keys(label="label", bounds="bounds", rows="rows", part="part", buckets="buckets")(Slice)
pin_keys(
    strategy="strategy",
    reason="reason",
    slices="slices",
    columns="columns",
    one_snapshot="one_snapshot",
    warnings="warnings",
)(Slicing)
pin_keys(alterations="alterations", missing="missing", refusal="refusal")(Drift)
pin_keys(
    server="server",
    shard="shard",
    branch="branch",
    layout="layout",
    numbers="numbers",
    early="early",
)(Leaf)
pin_keys(
    table="table",
    columns="columns",
    key="key",
    definition="definition",
    exists="exists",
    swap="swap",
    wire="wire",
    notes="notes",
    drift="drift",
    origins="origins",
    leaves="leaves",
    sharding="sharding",
    is_leaf="is_leaf",
    roll="roll",
    missing_keys=OptionalKey("missing_keys"),
)(Layout)
pin_keys(bad_rows="bad_rows", lossy="lossy")(Tolerance)
pin_keys(
    id="id",
    generation="generation",
    migration="migration",
    extract="extract",
    layout="layout",
    slicing="slicing",
    asked="asked",
    tolerance="tolerance",
    verify="verify",
    overwrite="overwrite",
    increment="increment",
    provenance="provenance",
    triggers="triggers",
)(Plan)
pin_keys(table="table", id="id", seal="seal", overwrite="overwrite")(Ticket)
pin_keys(rows="rows", checksum="checksum", columns="columns")(Tally)
pin_keys(
    table="table",
    target="target",
    status="status",
    rows="rows",
    bytes="bytes",
    seconds="seconds",
    strategy="strategy",
    slices="slices",
    resumed_slices="resumed_slices",
    slice_rows="slice_rows",
    rejected="rejected",
    changed="changed",
    verified="verified",
    published="published",
    mode="mode",
    window="window",
    changes="changes",
    mark="mark",
    notes="notes",
    error="error",
    transient="transient",
)(TableResult)
pin_keys(
    address="address",
    instance_id="instance_id",
    data_id="data_id",
    cluster_id="cluster_id",
    is_replica="is_replica",
    history="history",
    write_origin="write_origin",
    member_ids="member_ids",
    upstream_ids="upstream_ids",
    is_file="is_file",
)(ServerIdentity)
pin_keys(
    dbmig_version="dbmig_version", dag_id="dag_id", run_id="run_id", source_servers="source_servers"
)(Provenance)
pin_keys(
    table="table",
    error="error",
    failed_at="failed_at",
    plan_id="plan_id",
    dag_id="dag_id",
    run_id="run_id",
)(Failure)

PLAN_FORMAT = RecordFormat(Plan)
MARK_FORMAT = RecordFormat(Mark)
WINDOW_FORMAT = RecordFormat(Window)
TALLY_FORMAT = RecordFormat(Tally)
CHANGES_FORMAT = RecordFormat(Changes)
DELIVERY_FORMAT = RecordFormat(Delivery)
PROVENANCE_FORMAT = RecordFormat(Provenance)
FAILURE_FORMAT = RecordFormat(Failure)
SERVER_FORMAT = RecordFormat(ServerIdentity)
