"""Passwords stay out of all output, and need not be on the command line."""

import os
import secrets
from urllib.parse import urlsplit

import pytest

from airflow_provider_dbmig import DbmigError, migrate
from airflow_provider_dbmig.cli.main import main
from airflow_provider_dbmig.dialects.mysql.credentials import list_credentials
from airflow_provider_dbmig.model.address import Address
from airflow_provider_dbmig.model.redaction import redact_text

from ..databases import Db, variable

ADDRESSES = [
    "postgresql://me:SECRET@127.0.0.1/shop",
    "postgresql://me@corp:SECRET@SECRET/SECRET?SECRET#SECRET,SECRET=SECRET@127.0.0.1/shop",
    "mysql://me:SECRET 'SECRET\" SECRET@127.0.0.1:3306/shop",
    "mysql://me:123/SECRET@127.0.0.1/shop",
    "mysql://:SECRET@127.0.0.1/shop",
    "east=mysql://me:SECRET@127.0.0.1/shop",
    "postgresql://127.0.0.1/shop?sslmode=require&password=SECRET&SECRET&sslpassword=SECRET",
    "mongodb://me:SECRET@127.0.0.1:1,127.0.0.1:2/shop?tlsCertificateKeyFilePassword=SECRET",
    "mongodb://127.0.0.1/shop?authMechanismProperties=AWS_SESSION_TOKEN:SECRET",
    "webhdfs://127.0.0.1:9870/tmp?delegation=SECRET",
    "host=127.0.0.1 password = 'SECRET dbname=SECRET' user=me",
    "Server=127.0.0.1;PWD={SECRET;UID=SECRET};UID=me",
]


def run_command(capsys, *arguments):
    try:
        exit_status = main(list(map(str, arguments)))
    except SystemExit as error:
        exit_status = error.code
    return exit_status, "".join(capsys.readouterr())


@pytest.mark.parametrize("address", ADDRESSES)
def test_misplaced_address_is_refused_without_its_password(capsys, lite, tmp_path, address):
    lite.fill(rows=1)
    copy = ["copy", lite.url, f"sqlite:///{tmp_path}/target.db"]
    for arguments in (
        [address, lite.url],
        ["status", lite.url, address],
        [*copy, f"--sorce={address}"],
        *([*copy, flag, address] for flag in ("--mode", "--slices", "--lookback", "--table")),
    ):
        exit_status, output = run_command(capsys, *arguments)
        assert (exit_status, "SECRET" in output) == (2, False), output
    for options in ({"tables": address}, {"state": [address]}, {"timezone": address}):
        with pytest.raises(DbmigError) as caught:
            migrate(*copy[1:], **options)
        assert "SECRET" not in f"{caught.value} {caught.value!r}"


@pytest.mark.parametrize(
    "arguments",
    [
        ["copy", "a", "b", "--target-table", ADDRESSES[1]],
        ["copy", "a", "b", "--key", ADDRESSES[1]],
        ["load", ADDRESSES[0], "b", "--table", "t"],
        ["status", "a", "--password", "SECRET"],
        ["status", "a", "--password=SECRET"],
        ["status", "a", "-pSECRET"],
        ["status", "a", "me:SECRET@127.0.0.1"],
        ["status", "a", "scott/SECRET@127.0.0.1"],
    ],
)
def test_usage_error_omits_password(capsys, arguments):
    exit_status, output = run_command(capsys, *arguments)
    assert (exit_status, "usage:" in output, "SECRET" in output) == (2, True, False), output


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_plan_output_omits_password_in_sql(capsys, lite, tmp_path, flags):
    lite.fill(rows=1)
    where = f"s <> '{ADDRESSES[0]}'"
    target = f"sqlite:///{tmp_path}/target.db"
    exit_status, output = run_command(capsys, "plan", lite.url, target, "--where", where, *flags)
    assert (exit_status, "me:***@127.0.0.1/shop" in output, "SECRET" in output) == (0, True, False)


@pytest.mark.parametrize(
    "text",
    [
        "write scheme://user:password@host:port/database",
        "hdfs://namenode:8020/tmp is not writable by hive@REALM",
        "Access denied for user 'me'@'localhost' (using password: YES)",
        "column password: too long, in row id=mailto:me@example.org, token=7",
        "a: postgresql://me:***@host/db?password=***; b: denied for me@host",
    ],
)
def test_text_without_password_is_unchanged(text):
    assert redact_text(text) == text


@pytest.fixture
def option_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("MYSQL_PWD", raising=False)
    return tmp_path / ".my.cnf"


@pytest.mark.parametrize("dialect", ["mysql", "mariadb"])
def test_mysql_login_uses_option_file_and_environment(
    database, dialect, lite, option_file, monkeypatch, request
):
    source = database(dialect)
    source.fill(rows=3)
    admin, user = Db(dialect, os.environ[variable(dialect)]), f"u{secrets.token_hex(6)}"
    request.addfinalizer(admin.close)
    admin.run(f"CREATE USER {user} IDENTIFIED BY 'p #wé'; GRANT ALL ON {source.name}.* TO {user}")
    request.addfinalizer(lambda: admin.run(f"DROP USER {user}"))
    server = f"{urlsplit(source.url).netloc.rpartition('@')[2]}/{source.name}"

    def copy_as(login):
        return migrate(f"mysql://{login}{server}", lite.url).rows

    with pytest.raises(DbmigError, match="Access denied"):
        copy_as(f"{user}@")
    option_file.write_text(f'!includedir /none\n[client]\n user={user}\n password = "p #wé" # note')
    assert (copy_as(f"{user}@"), copy_as("")) == (3, 3)
    with pytest.raises(DbmigError, match="Access denied"):
        copy_as(f"{user}:wrong@")
    option_file.write_text("[client]\npassword=other")
    monkeypatch.setenv("MYSQL_PWD", "p #wé")
    assert copy_as(f"{user}@") == 3
    admin.run(f"ALTER USER {user} IDENTIFIED BY ''")
    assert copy_as(f"{user}@") == 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[client]\npassword=a\\sb # comment", ["a b"]),
        ("[client]\nhost=localhost\nport=3307\nuser=me\npassword='a'", ["a"]),
        ("[client]\nhost=other.invalid\npassword=a", []),
        ("[client]\nport=3306\npassword=a", []),
        ("[client]\nuser=root\npassword=a", []),
        ("[client]\npassword\n[mysqld]\npassword=a\n[client_prod]\npassword=b", []),
        ("[client]\npassword=a\n[client_b]\nhost=127.0.0.1\npassword=b", ["b", "a"]),
    ],
)
def test_option_file_password_goes_only_to_its_server_and_user(option_file, content, expected):
    option_file.write_text(content)
    address = Address.parse("mysql://me@127.0.0.1:3307/shop")
    assert list_credentials(address) == [("me", password) for password in [*expected, ""]]


def test_world_writable_option_file_is_ignored(option_file, caplog):
    option_file.write_text("[client]\npassword=a")
    option_file.chmod(0o666)
    assert list_credentials(Address.parse("mysql://me@127.0.0.1/shop")) == [("me", "")]
    assert "world-writable" in caplog.text
