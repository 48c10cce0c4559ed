"""The built-in counters, over HTTP and from the command line.

This is what any store must do, and it runs on both.
"""

import base64
import json
import random
import time
from urllib.parse import quote

from harness import (BULK_PATIENCE_S, IS_ON_POSTGRES, MIB, ClusterTest,
                     wait_until)

COUNTERS = "/v1/entities/counter"
STORE = "postgresql" if IS_ON_POSTGRES else "journal"


class Counters(ClusterTest):
    def setUp(self):
        self.cluster.start_voters(3, "--demo")
        # It knows none of the types.
        self.node = self.cluster.start_worker("w1")
        self.cluster.voters[0].call("POST", f"{COUNTERS}/warm/Get")

    def tell(self, id_, message, body=None, **options):
        return self.node.request(
            "POST", f"{COUNTERS}/{quote(id_, safe='')}/{message}", body,
            **options)

    def value(self, id_):
        return int(self.tell(id_, "Get").ok().json["value"])

    def test_a_counter_adds_moves_and_adds_later(self):
        odd = "a/b c?é%"
        self.assertEqual(self.tell(odd, "Add", {"amount": 5}).json,
                         {"value": "5"})
        self.assertEqual(
            self.tell(odd, "althing.demo.Move",
                      {"to": "b", "amount": "2"}).json,
            {"value": "3"})
        self.assert_error(self.tell(odd, "Move", {"to": "b", "amount": 4}),
                          "refused", code="insufficient")
        began = time.time()
        for delay_ms in 300, 3_600_000:
            self.tell("b", "AddLater", {"amount": 10, "delay_ms": delay_ms})
        wait_until("the timer has fired", lambda: self.value("b") == 12)
        self.assertGreaterEqual(time.time() - began, 0.3)
        shown = self.node.call("GET", f"{COUNTERS}/b")
        timer, = shown["timers"]
        self.assertEqual((shown["state"], timer["message"], timer["body"]),
                         ({"value": "12"}, "althing.demo.Add",
                          {"amount": "10"}))
        self.assertGreater(timer["due_us"], (began + 3_599) * 1e6)
        self.assertCountEqual(
            self.node.call("GET", "/v1/entity-ids/counter")["ids"], [odd, "b"])

    def test_an_idempotency_key_works_at_any_node(self):
        for node in self.node, *self.cluster.voters:
            self.assertEqual(
                node.call("POST", f"{COUNTERS}/a/Add", {"amount": 1},
                          idempotency_key="k"), {"value": "1"})
        self.assert_error(
            self.tell("a", "Add", {"amount": 2}, idempotency_key="k"),
            "invalid_argument", field="Idempotency-Key")

    def test_bad_input_gets_its_error_and_changes_nothing(self):
        for body in ("{", "amount=1", "{amount: 1}", '{"amount": 1,}', "[1]",
                     '{"amount": 1.5}', '{"amuont": 1}', b'{"a\xff": 1}',
                     "[" * 100_000 + "]" * 100_000):
            self.assert_error(self.tell("a", "Add", body), "invalid_argument",
                              field="body")
        self.assert_error(self.tell("a", "Subtract"), "invalid_argument",
                          field="message")
        for id_ in "", "%FF", "a" * 257:
            self.assert_error(
                self.node.request("POST", f"{COUNTERS}/{id_}/Add"),
                "invalid_argument", field="id")
        self.assert_error(
            self.tell("a", "Move", {"to": "x" * (MIB + 1)}), "too_large",
            limit=MIB)
        self.assert_error(self.tell("a", "Move", {"to": ""}),
                          "invalid_argument", field="id")
        for method, path in (("POST", "/v1/entities/none/a/Add"),
                             ("GET", "/v1/entities/none"),
                             ("GET", f"{COUNTERS}/a")):
            self.assert_error(self.node.request(method, path), "not_found")
        self.assertEqual(self.node.call("GET", COUNTERS)["bytes"], 0)
        self.tell("a", "Add", b'\xef\xbb\xbf{"amount": 1}\r\n').ok()

    def test_the_metrics_count_turns_on_their_hosts(self):
        def turns():
            return sum(
                int(line.split()[1]) for node in self.cluster.voters
                for line in node.request("GET", "/metrics").body.splitlines()
                if line.startswith(b'althing_entity_turns_total{type="counter'))

        before = turns()
        for number in range(20):
            self.tell(str(number), "Add", {"amount": 1}).ok()
        self.assertGreaterEqual(turns() - before, 20)
        self.assertLess(turns() - before, 40)

    def test_the_commands_call_and_show(self):
        cli = self.node.cli
        self.assert_prints(cli("entity", "call", "counter", "a", "Add",
                               '{"amount": 2}'), '{"value":"2"}\n')
        self.assert_prints(cli("entity", "call", "counter", "a", "AddLater",
                               "-",
                               stdin='{"delay_ms": 99999}'.encode("utf-16")),
                           '{"value":"2"}\n')
        self.assert_fails(cli("entity", "call", "counter", "a", "Move",
                              '{"to": "b", "amount": 3}'), 1, "insufficient")
        self.assert_prints(cli("entity", "show", "counter", "a"),
                           r'(?s:id +a\n.*{"value":"2"}.*althing.demo.Add.*)')
        self.assert_prints(cli("entity", "show", "counter"),
                           rf"(?s:.*{STORE} +128 +3 +1 +1 .*n1 +\d+.*)")
        self.assert_prints(cli("entity", "list"), r"TYPE.*\ncounter .*\n")
        self.assert_prints(cli("entity", "list", "counter"), "a\n")
        self.assert_prints(cli("entity", "parked", "counter", "--json"),
                           r'{"parked":\[\],"more":false}\n')
        self.assert_fails(cli("entity", "parked", "counter", "--drop", "1-2-3"),
                          1, "not_found")
        figures = json.loads(cli("bench", "entity", "--keys", "1", "--seconds",
                                 "0.2", "--json").output)
        self.assertEqual((figures["errors"], figures["ops"]),
                         (0, self.value("/_bench/1")))

    def test_a_drain_waits_for_the_shards(self):
        self.assertEqual(self.node.cli("drain", "n2").status, 0)
        self.assertEqual({x["member"] for x in
                          self.node.call("GET", COUNTERS)["shards"]},
                         {"n1", "n3"})

    def test_an_export_comes_back_whole_however_it_was_saved(self):
        lines = [{"id": f"é{x}", "state": {"value": str(x)}, "timers": []}
                 for x in range(2_500)]
        lines[7]["timers"] = [{
            "name": "t", "due_us": 2**52, "period_us": 5_000,
            "message": "althing.demo.Add", "body": {"amount": "1"}}]
        text = "".join(json.dumps(x, ensure_ascii=False) + "\n" for x in lines)
        file = self.cluster.directory / "counters.jsonl"
        for saved in (text.encode(), text.encode("utf-16"),
                      text.replace("\n", "\r\n\r\n").encode("utf-8-sig")):
            self.assert_prints(self.node.cli("entity", "drop", "counter"), "")
            wait_until("the type is back", lambda: self.node.request(
                "GET", COUNTERS).json.get("entities") == 0)
            self.assert_prints(
                self.node.cli("entity", "import", "counter", stdin=saved),
                "imported 2500 entities of counter\n")
            self.assert_prints(
                self.node.cli("entity", "export", "counter", str(file)),
                "exported 2500 entities of counter\n")
            exported = map(json.loads, file.read_text().splitlines())
            self.assertEqual(sorted(exported,
                                    key=lambda x: int(x["state"]["value"])),
                             lines)

    def test_an_import_takes_null_for_absent_and_bounds_the_period(self):
        self.node.call("PUT", f"{COUNTERS}/a",
                       {"state": {"value": 30}, "state_base64": None})
        timer = {"name": "t", "due_us": 1, "period_us": 2 ** 64 - 1,
                 "message": "althing.demo.Add", "body": {}}
        self.assert_error(self.node.request(
            "PUT", f"{COUNTERS}/a", {"state": {}, "timers": [timer]}),
            "invalid_argument", field="period")
        self.assertEqual(self.value("a"), 30)

    def test_the_largest_states_and_many_timers_come_back_whole(self):
        padding = base64.b64encode(random.randbytes(900_000)).decode()
        lines = [{"id": str(x), "state": {"padding": padding}}
                 for x in range(20)]
        lines.append({"id": "timed", "state": {}, "timers": [
            {"name": str(x), "due_us": 1, "message": "althing.demo.Add",
             "body": {"amount": 1}} for x in range(5_000)]})
        self.assert_prints(
            self.node.cli(
                "entity", "import", "counter", "--timeout", "100s",
                stdin="".join(json.dumps(x) + "\n" for x in lines).encode(),
                patience_s=BULK_PATIENCE_S),
            "imported 21 entities of counter\n")
        wait_until("each timer has fired", lambda: self.value("timed") == 5_000)
        for node in self.cluster.voters:
            node.kill()
        self.cluster.start(*self.cluster.voters)
        exported = self.cluster.cli("entity", "export", "counter").lines
        self.assertEqual([json.loads(x)["state"].get("padding") == padding
                          for x in exported].count(True), 20)
        shown = self.node.call("GET", COUNTERS)
        self.assertEqual((shown["entities"], shown["timers"]), (21, 0))
        self.assertAlmostEqual(shown["bytes"], 20 * 900_000, delta=5_000)

    def test_a_row_that_no_export_wrote_is_refused(self):
        row = {"row": "unsent", "type": "counter", "shard": 0,
               "shard_count": 128, "key_base64": "bw==", "value_base64": "/w=="}
        for change in ({}, {"row": "mark"}, {"shard": 128},
                       {"key_base64": "?"}, {"key_base64": ""},
                       {"row": "unknown", "key_base64": "c2E="}):
            self.assert_fails(self.node.cli(
                "entity", "import", "counter",
                stdin=json.dumps(row | change).encode()), 1, "line 1: ")
        self.assertFalse(self.node.call("GET", COUNTERS)["paused"])

    def test_a_bad_import_names_its_line(self):
        good = b'{"id": "a", "state": {}}\n'
        for line, pattern in ((b"{", "line 2: it must be valid JSON"),
                              (b'{"state": {}}', "line 2: id must be"),
                              (b'{"id": "b"}', "line 2: state is required"),
                              (b'{"id": "\xe9"}', "line 2 must be UTF-8")):
            self.assert_fails(self.node.cli("entity", "import", "counter",
                                            stdin=good + line), 1, pattern)
        self.assertEqual(self.node.call("GET", COUNTERS)["entities"], 0)
        self.assert_fails(
            self.node.cli("entity", "import", "counter",
                          stdin=good + b'{"id": "b", "state": {"x": 1}}'),
            1, "line 2: state is no althing.demo.Counter.*1 of 2")


class Backups(ClusterTest):
    def test_a_restored_cluster_has_the_states_and_fires_the_timers(self):
        node, = self.cluster.start_voters(1, "--demo")
        node.call("POST", f"{COUNTERS}/a/Add", {"amount": 5},
                  idempotency_key="k")
        node.call("POST", f"{COUNTERS}/b/AddLater",
                  {"amount": 7, "delay_ms": 2_000})
        file = str(self.cluster.directory / "backup")
        self.assertEqual(node.cli("backup", file).status, 0)
        node.kill()
        self.cluster.etcd = None
        restored = self.cluster.node("r1", "--demo")
        self.assertEqual(self.cluster.cli(
            "restore", file, "--data-dir", str(restored.data_dir)).status, 0)
        restored.start()
        if IS_ON_POSTGRES:
            self.assert_prints(restored.cli("entity", "adopt", "counter"), "")
        self.assertEqual(restored.call("POST", f"{COUNTERS}/a/Add",
                                       {"amount": 5}, idempotency_key="k"),
                         {"value": "5"})
        wait_until("the timer has fired", lambda: restored.call(
            "POST", f"{COUNTERS}/b/Get") == {"value": "7"})


class Rights(ClusterTest):
    def test_only_an_admin_goes_past_the_handlers(self):
        authority = self.cluster.use_tls()
        node, = self.cluster.start_voters(1, "--demo")
        client = node.showing(authority.issue("client", "app"))
        client.call("POST", f"{COUNTERS}/a/Add", {"amount": 1})
        for method, path, body in (("PUT", f"{COUNTERS}/a", {"state": {}}),
                                   ("DELETE", COUNTERS, None),
                                   *(("POST", f"/v1/entity-types/counter/{x}",
                                      None)
                                     for x in ("pause", "resume", "adopt")),
                                   ("DELETE", "/v1/parked/counter/1-2-3",
                                    None)):
            self.assert_error(client.request(method, path, body), "forbidden")
        self.assertEqual(client.call("GET", f"{COUNTERS}/a")["state"],
                         {"value": "1"})
