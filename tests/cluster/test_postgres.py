"""PostgreSQL as it is set up: its rights, settings, passwords and poolers."""

import json
import shutil
import subprocess
from pathlib import Path

from harness import BULK_PATIENCE_S, ClusterTest, wait_until
from harness.postgres import unprivileged

COUNTERS = "/v1/entities/counter"
PASSWORD = "hunter2hunter2"


class PostgresTest(ClusterTest):
    def setUp(self):
        self.server = self.cluster.new_postgres().start()

    def start(self, uri=None, count=1):
        self.node, *_ = self.cluster.start_voters(
            count, "--demo", "--entity-store", uri or self.server.uri)
        return self.node

    def add(self, id_="a", amount=1, **options):
        return self.node.request("POST", f"{COUNTERS}/{id_}/Add",
                                 {"amount": amount}, **options)

    def await_value(self, value, id_="a"):
        wait_until("the counter answers",
                   lambda: self.add(id_, 0).status == 200)
        self.assertEqual(self.add(id_, 0).json, {"value": str(value)})

    def await_status(self, text):
        wait_until(f"the status says {text!r}",
                   lambda: text in self.node.cli("status").output)

    def assert_refused(self, text):
        """Both the status and a call say so, and the call has no effect."""
        self.await_status(text)
        # Not wait_until, which would pass over a connection error.
        for _ in range(10):
            answer = self.add(timeout_ms=300)
            if answer.status != 504:
                break
            # One of its attempts was on the way at the deadline.
            self.assert_error(answer, "outcome_unknown")
        self.assert_error(answer, "no_server_available", name="counter")
        self.assertIn(text, answer.json["message"])


class Tables(PostgresTest):
    def test_they_are_in_one_schema_and_ids_are_only_data(self):
        others = """SELECT count(*) FROM pg_class
            WHERE relnamespace::regnamespace
                    ::text NOT IN ('althing', 'pg_toast')"""
        before = self.server.sql(others)
        self.start()
        odd = "%27%29%3B%20DROP%20SCHEMA%20althing%3B--%5C%00"
        self.add(odd).ok()
        self.node.kill()
        self.node.start()
        self.await_value(1, odd)
        self.assertEqual(self.server.sql(others), before)
        self.assertEqual(
            self.server.sql("SELECT version, cluster FROM althing.store"),
            f"1|{int(self.node.status()['cluster'], 16)}")

    def test_a_role_needs_only_to_own_the_schema(self):
        self.server.sql("CREATE ROLE app LOGIN")
        self.start(self.server.uri.replace("//postgres@", "//app@"))
        self.assert_refused("permission denied")
        self.server.sql("CREATE SCHEMA althing AUTHORIZATION app")
        self.await_value(0)

    def test_a_later_version_is_left_alone(self):
        self.start()
        self.add().ok()
        self.server.sql("UPDATE althing.store SET version = 2")
        self.assert_refused("has version 2")
        self.server.sql("UPDATE althing.store SET version = 1")
        self.await_value(1)

    def test_a_wiped_database_is_not_taken_for_an_empty_type(self):
        self.start()
        self.add().ok()
        self.server.sql("DROP SCHEMA althing CASCADE")
        self.assert_refused("lacks a database")
        self.node.cli("entity", "drop", "counter")
        self.await_value(0)

    def test_a_drop_deletes_all_rows(self):
        self.start()
        self.node.cli("entity", "import", "counter", stdin="".join(
            json.dumps({"id": str(x), "state": {}}) + "\n"
            for x in range(3_000)).encode())
        self.assertEqual(self.node.call("GET", COUNTERS)["entities"], 3_000)
        self.node.cli("entity", "drop", "counter")
        wait_until("only the new type is left", lambda: self.server.sql(
            *(f"SELECT count(*) FROM althing.{x}"
              for x in ("types", "shards", "shard_rows"))) == "1\n128\n0")

    def test_another_cluster_is_refused_until_it_adopts_them(self):
        old = self.start()
        self.add().ok()
        self.start()
        self.assert_refused("althing entity adopt")
        self.assert_prints(self.node.cli("entity", "adopt", "counter"), "")
        self.assertEqual(self.add().json, {"value": "2"})
        self.node = old
        self.assertNotEqual(self.add(amount=0, timeout_ms=300).status, 200)
        self.assert_refused("belongs to the cluster")

    def test_shards_go_round_several_databases(self):
        self.server.sql("CREATE DATABASE second")
        second = self.server.uri.rpartition("/")[0] + "/second"
        self.node, = self.cluster.start_voters(
            1, "--demo", "--entity-store", self.server.uri,
            "--entity-store", second)
        for number in range(40):
            self.add(number).ok()
        here = int(self.server.sql("SELECT sum(entities) FROM althing.shards"))
        self.assertTrue(0 < here < 40, here)
        self.node.stop()
        self.node.flags = ["--demo"]
        self.node.env["ALTHING_ENTITY_STORE"] = f"{second},{self.server.uri}"
        self.node.start()
        for number in range(40):
            self.await_value(1, number)
        self.assertEqual(self.node.call("GET", COUNTERS)["entities"], 40)


class Settings(PostgresTest):
    def test_the_status_warns_of_a_server_that_does_not_sync(self):
        self.start(count=3)
        for setting in "fsync", "synchronous_commit":
            self.await_status("all is well")
            self.server.set(setting, "off")
            self.await_status(f"{setting} = off")
            self.assertEqual(self.node.cli("status", "--check").status, 1)
            self.add().ok()
            self.server.set(setting, "on")

    def test_the_status_warns_of_commits_that_skip_the_standby(self):
        self.server.set("synchronous_commit", "local")
        self.server.set("synchronous_standby_names", "absent")
        self.start()
        self.await_status("synchronous_commit = local")

    def test_a_read_only_server_serves_nothing_until_that_ends(self):
        self.start()
        self.add().ok()
        self.server.set("default_transaction_read_only", "on")
        self.assert_refused("read-only")
        self.server.set("default_transaction_read_only", "off")
        self.await_value(1)

    def test_a_standby_confirms_no_read(self):
        self.start()
        self.add().ok()
        standby = self.cluster.new_postgres(self.server).start()
        self.node.stop()
        self.node.flags[-1] = standby.uri + "?target_session_attrs=any"
        self.node.start()
        self.assert_refused("read-only")

    def test_a_limit_on_connections_is_named(self):
        self.server.sql("CREATE ROLE app LOGIN CONNECTION LIMIT 1",
                        "CREATE SCHEMA althing AUTHORIZATION app")
        self.start(self.server.uri.replace("//postgres@", "//app@"))
        self.assert_refused("too many connections")
        self.server.sql("ALTER ROLE app CONNECTION LIMIT 2")
        self.await_value(0)

    def test_the_servers_defaults_do_not_matter(self):
        for name, value in (("default_transaction_isolation", "serializable"),
                            ("idle_session_timeout", "200ms"),
                            ("search_path", "none"),
                            ("standard_conforming_strings", "off")):
            self.server.set(name, value)
        self.start(count=3)
        for count in range(1, 200):
            self.add(count % 7).ok()
        self.await_value(28, 0)

    def test_a_pooler_may_share_connections_by_transaction(self):
        port = self.cluster.reserve_ports(1)
        directory = self.server.directory
        (directory / "users").write_text('"postgres" ""\n')
        (directory / "pooler.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            "unix_socket_dir =\nauth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\n")
        # The build's directory may be closed to the user that runs it.
        shutil.copy(shutil.which("pgbouncer"), directory)
        first, *rest = unprivileged(directory, "./pgbouncer", "pooler.ini")
        self.cluster.spawn(*rest, program=first).wait_for_log("process up")
        self.start(f"postgresql://postgres@127.0.0.1:{port}/postgres", 3)
        for count in range(200):
            self.add(count % 10, timeout_ms=20_000).ok()
        self.await_value(20, 3)
        self.await_status("all is well")


class Secrets(PostgresTest):
    def require_password(self, kind="host"):
        self.server.sql(f"CREATE ROLE app LOGIN PASSWORD '{PASSWORD}'",
                        "CREATE SCHEMA althing AUTHORIZATION app")
        (self.server.data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\n"
            f"{kind} all app 127.0.0.1/32 scram-sha-256\n")
        self.server.sql("SELECT pg_reload_conf()")

    def test_a_password_is_nowhere_to_be_seen(self):
        self.require_password()
        self.start(
            f"postgresql://app:{PASSWORD}x@{self.server.address}/postgres")
        self.assert_refused("password authentication failed")
        seen = [self.node.request("GET", path).body for path in
                ("/v1/status", "/metrics", COUNTERS, "/v1/members")]
        self.node.stop()
        self.node.flags[-1] = self.node.flags[-1].replace("x@", "@")
        self.node.start()
        self.await_value(0)
        seen += [x.read_bytes() for x in self.node.files()]
        seen += [x.read_bytes()
                 for x in self.cluster.directory.glob("run-*/[oe]*")]
        self.assertEqual([x for x in seen if PASSWORD.encode() in x], [])

    def test_a_malformed_uri_is_refused_without_being_quoted(self):
        address = self.server.address
        for uri in (f"postgresql://app:a@{PASSWORD}@{address}/postgres",
                    f"postgresql://app:{PASSWORD}/a@{address}/postgres",
                    f"postgresql://app:1/{PASSWORD}@{address}/postgres",
                    f"postgresql://app:{PASSWORD}%zz@{address}/postgres",
                    f"postgresql://app:{PASSWORD}@[::1/postgres",
                    f"postgresql://{address}/postgres?{PASSWORD}=1",
                    f"postgresql://{address}?user=a&password=x@{PASSWORD}",
                    f"postgresql://app@{address}/a&password={PASSWORD}",
                    f"mysql://app:{PASSWORD}@{address}",
                    f"host=127.0.0.1 password={PASSWORD}"):
            process = self.cluster.node("n1", "--entity-store", uri).launch()
            self.assertIn(process.wait(), (1, 2))
            self.assertIn("--entity-store", process.log)
            self.assertNotIn(PASSWORD, process.log + process.output)

    def test_a_misspelt_flag_does_not_show_its_uri(self):
        process = self.cluster.node(
            "n1", "--entity-stor", f"postgresql://a:{PASSWORD}@/b").launch()
        self.assert_fails(process, 2, "--entity-stor")
        self.assertNotIn(PASSWORD, process.log)

    def test_libpqs_variables_password_file_and_tls_apply(self):
        data = self.server.data
        subprocess.run(unprivileged(
            data, "openssl", "req", "-x509", "-nodes", "-newkey", "ec",
            "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=127.0.0.1",
            "-keyout", "server.key", "-out", "server.crt"),
            check=True, capture_output=True)
        self.server.set("ssl", "on")
        self.require_password("hostssl")
        passwords = self.cluster.directory / "pgpass"
        passwords.write_text(f"*:*:*:app:{PASSWORD}\n")
        passwords.chmod(0o600)
        self.node = self.cluster.node("n1", "--demo", "--entity-store",
                                      "postgresql://")
        self.node.env |= {
            "PGHOST": "127.0.0.1", "PGPORT": str(self.server.port),
            "PGUSER": "app", "PGDATABASE": "postgres",
            "PGPASSFILE": str(passwords), "PGSSLMODE": "verify-full",
            "PGSSLROOTCERT": str(data / "server.crt")}
        self.node.start()
        self.add().ok()

    def test_only_a_node_with_a_database_loads_libpq(self):
        self.start()
        plain = self.cluster.start_worker("w1")
        self.assertEqual(
            ["libpq" in Path(f"/proc/{x.process.pid}/maps").read_text()
             for x in (self.node, plain)], [True, False])


class Moves(PostgresTest):
    def accounts(self, action, *args):
        command = self.node.cli("entity", action, "account", *args,
                                "--timeout", "60s", patience_s=BULK_PATIENCE_S)
        self.assertEqual((command.status, command.log), (0, ""))
        return command.output

    def test_a_type_moves_there_and_back_under_load(self):
        self.cluster.program = "example_bank"
        self.node, *_ = voters = self.cluster.start_voters(3)
        file = str(self.cluster.directory / "accounts.jsonl")
        teller = self.cluster.spawn("2000", *(x.address for x in voters),
                                    program="transfers", stdin=None)
        path = "/v1/entities/account"
        for message, body in (("Deposit", {"amount": 9}),
                              ("Hold", {"name": "h", "amount": 9,
                                        "seconds": 3_600})):
            self.node.call("POST", f"{path}/ada/{message}", body,
                           idempotency_key=message)
        messages = 0
        for stores in ([self.server.uri], ["journal", self.server.uri]) * 2:
            for voter in voters:
                voter.stop()
                voter.env["ALTHING_ENTITY_STORE"] = ",".join(stores)
                voter.start()
            count = len(teller.lines)
            wait_until("transfers are made", lambda: len(teller.lines) > count)
            self.accounts("pause")
            messages += json.loads(
                self.accounts("export", file, "--json"))["messages"]
            self.accounts("drop")
            self.accounts("import", file)
            self.accounts("resume")
            shown = self.node.call("GET", path)
            self.assertEqual((shown["store"], shown["timers"]),
                             (stores[0].partition(":")[0], 1))
        teller.end_input()
        self.assertEqual((teller.wait(60), teller.log), (0, ""))
        self.assertGreater(messages, 0)
        self.assertEqual(self.node.call(
            "POST", f"{path}/ada/Deposit", {"amount": 9},
            idempotency_key="Deposit"), {"balance": "9"})

    def test_a_type_moves_to_another_database(self):
        self.start()
        self.add().ok()
        file = str(self.cluster.directory / "counters.jsonl")

        def run(action, *args):
            command = self.node.cli("entity", action, "counter", *args)
            self.assertEqual((command.status, command.log), (0, ""))

        run("pause")
        run("export", file)
        self.node.stop()
        self.server.stop()
        self.node.flags[-1] = self.cluster.new_postgres().start().uri
        self.node.start()
        run("drop")
        run("import", file)
        run("resume")
        self.await_value(1)
