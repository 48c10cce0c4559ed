"""Transactions, recursive deletes, sequence keys and idempotency keys."""

import json

from harness import KIB, MIB, STEADY, ClusterTest, Session, wait_until


def put(key, value="", **fields):
    return {"op": "put", "key": key, "value": value, **fields}


def delete(key, **fields):
    return {"op": "delete", "key": key, **fields}


def get(key):
    return {"op": "get", "key": key}


def values(node):
    return {key: entry["value"] for key, entry in node.entries().items()}


class TransactionTest(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, *STEADY)

    def run_txn(self, txn, session=None):
        return self.node.call("POST", "/v1/txn", txn, session)

    def assert_refused(self, txn, error, /, session=None, **details):
        with self.subTest(str(txn)[:200]), self.assert_unchanged(self.node):
            self.assert_error(
                self.node.request("POST", "/v1/txn", txn, session), error,
                **details)


class OverHttp(TransactionTest):
    def test_the_conditions_together_choose_the_branch(self):
        at = self.node.put("/a", "1")
        self.node.put("/binary", b"\xff")
        true = [{"key": "/a", "revision": at}, {"key": "/a", "value": "1"},
                {"key": "/absent", "revision": 0},
                {"key": "/binary", "value_base64": "/w=="}]
        false = [{"key": "/a", "revision": at + 1}, {"key": "/a", "value": ""},
                 {"key": "/a", "revision": 0}, {"key": "/absent", "value": ""},
                 {"key": "/absent", "revision": at}]
        for conditions, branch in (([], "then"), (true, "then"),
                                   *((true + [x], "else") for x in false)):
            with self.subTest(conditions):
                result = self.run_txn({"if": conditions,
                                       "then": [put("/ran", "then")],
                                       "else": [put("/ran", "else")]})
                self.assertEqual(result["succeeded"], branch == "then")
                self.assertEqual(self.node.get("/ran"), branch.encode())
                self.node.delete("/ran")

    def test_all_writes_share_one_revision_and_gets_see_earlier_ones(self):
        at = self.node.put("/old", "0") + 1
        watch = self.node.watch("/")
        result = self.run_txn({"then": [
            get("/a"), put("/a", "1"), get("/a"), delete("/old"),
            delete("/absent"), put("/b", "2")]})
        self.assertEqual((result["succeeded"], result["revision"]), (True, at))
        self.assertEqual(result["results"], [
            {"op": "get", "key": "/a", "found": False},
            {"op": "put", "key": "/a", "revision": at},
            {"op": "get", "key": "/a", "found": True, "value": "1",
             "revision": at, "type": "persistent", "owner": None},
            {"op": "delete", "key": "/old", "deleted": 1},
            {"op": "delete", "key": "/absent", "deleted": 0},
            {"op": "put", "key": "/b", "revision": at}])
        self.assertEqual(
            [(x["key"], x["revision"], x.get("last")) for x in watch.take(3)],
            [("/a", at, None), ("/old", at, None), ("/b", at, True)])

    def test_a_transaction_that_writes_nothing_takes_no_revision(self):
        at = self.node.put("/a")
        with self.assert_unchanged(self.node):
            for txn in ({}, {"then": [get("/a"), delete("/absent")]},
                        {"if": [{"key": "/a", "revision": 0}],
                         "then": [put("/b")]}):
                self.assertEqual(self.run_txn(txn)["revision"], at)

    def test_ownership_applies_inside_and_refuses_the_whole(self):
        owner, other = self.node.open_session(), self.node.open_session()
        self.run_txn({"then": [put("/d/e", ephemeral=True), put("/p")]}, owner)
        for write in (put("/d/e", ephemeral=True), delete("/d/e"),
                      delete("/d", recursive=True)):
            self.assert_refused({"then": [put("/new"), write]}, "not_owner",
                                session=other, key="/d/e", owner=owner.id,
                                caller=other.id)
        for write, stored in ((put("/d/e"), "ephemeral"),
                              (put("/p", ephemeral=True), "persistent")):
            self.assert_refused({"then": [put("/new"), write]}, "type_mismatch",
                                session=owner, key=write["key"], type=stored)
        for write in put("/_althing/a"), delete("/_althing", recursive=True):
            self.assert_refused({"then": [put("/new"), write]}, "forbidden")
        self.node.close_session(owner)
        self.assertEqual(list(self.node.entries()), ["/p"])

    def test_a_recursive_delete_takes_whole_segments_at_one_revision(self):
        keys = ["/a", "/a/b", "/a/b/c", "/a-b", "/ab", "/t/1", "/t/2"]
        at = self.run_txn({"then": [put(key) for key in keys]})["revision"]
        self.assertEqual(self.node.delete("/a", recursive=True),
                         {"revision": at + 1, "deleted": 3})
        result = self.run_txn({"then": [delete("/t", recursive=True)]})
        self.assertEqual(result["results"][0]["deleted"], 2)
        self.assertEqual(list(self.node.entries()), ["/a-b", "/ab"])

    def test_a_recursive_delete_of_an_owned_key_needs_force(self):
        owner = self.node.open_session()
        self.node.put("/a/1")
        self.node.put("/a/2", session=owner, ephemeral=True)
        with self.assert_unchanged(self.node):
            self.assert_error(
                self.node.request("DELETE", "/v1/keys/a", recursive=True),
                "not_owner", key="/a/2", owner=owner.id, caller=None)
        self.assertEqual(
            self.node.delete("/a", recursive=True, force=True)["deleted"], 2)

    def test_sequence_keys_rise_through_deletes_and_a_restart(self):
        def enqueue():
            return self.node.call("PUT", "/v1/keys/q/", sequence=True)["key"]

        keys = [enqueue()]
        batch = self.run_txn({"then": [put("/q/", sequence=True)] * 20})
        keys += [x["key"] for x in batch["results"]]
        self.assertEqual(list(self.node.entries()), keys)
        self.node.delete("/q", recursive=True)
        self.node.kill()
        self.node.start()
        keys.append(enqueue())
        self.assertEqual(keys, sorted(set(keys)))
        for key in keys:
            self.assertRegex(key, r"\A/q/\d{16}\Z")

    def test_a_malformed_transaction_names_its_field(self):
        for field, txn in MALFORMED:
            self.assert_refused(txn, "invalid_argument", field=field)

    def test_a_key_is_written_at_most_once_in_each_branch(self):
        for writes in ([put("/a"), put("/a")], [put("/a"), delete("/a/")],
                       [delete("/a"), get("/a"), delete("/a")],
                       [put("/a/b"), delete("/a", recursive=True)],
                       [delete("/", recursive=True), put("/a")],
                       [delete("/q", recursive=True),
                        put("/q/", sequence=True)]):
            for branch in "then", "else":
                self.assert_refused({branch: writes}, "invalid_argument",
                                    field=branch)
        self.run_txn({"then": [put("/ab"), delete("/a", recursive=True)],
                      "else": [put("/ab")]})
        self.assertEqual(list(self.node.entries()), ["/ab"])

    def test_an_oversized_transaction_names_its_limit(self):
        puts = [put(f"/{number}") for number in range(129)]
        self.node.put("/big", "v" * MIB)
        for limit, txn in (
                (128, {"then": puts}),
                (128, {"then": puts[:64], "else": puts[64:]}),
                (128, {"if": [{"key": "/a", "revision": 0}] * 129}),
                (KIB, {"then": [put("/" + "k" * KIB)]}),
                (MIB, {"then": [put("/a", "v" * (MIB + 1))]}),
                (1280 * KIB, {"then": [put(f"/{x}", x * MIB) for x in "ab"]}),
                (4 * MIB, {"then": [put("/a")] + [get("/big")] * 5})):
            self.assert_refused(txn, "too_large", limit=limit)
        self.assertEqual(len(self.run_txn({"then": puts[1:]})["results"]), 128)

    def test_a_wrong_secret_or_an_ended_session_writes_nothing(self):
        session = self.node.open_session()
        txn = {"then": [put("/p"), put("/e", ephemeral=True)]}
        self.assert_refused(txn, "forbidden",
                            session=Session(session.id, session.secret + "0"))
        brief = self.node.open_session(ttl_ms=500)
        wait_until("the session expires", lambda: brief.id not in [
            x["id"] for x in self.node.call("GET", "/v1/sessions")["sessions"]])
        with self.assert_unchanged(self.node):
            self.assert_error(self.node.request("POST", "/v1/txn", txn, brief),
                              "session_expired", session=brief.id)


MALFORMED = [
    *(("body", body) for body in ("{", "[]", '{"then":[]} x', b"\xff")),
    *((field, {field: value}) for field in ("if", "then", "else")
      for value in ({}, "x", [1], [[]])),
    ("otherwise", {"then": [put("/a")], "otherwise": []}),
    ("fence_token", {"then": [put("/a")], "fence_lock": "job"}),
    *((field, {"if": [condition], "then": [put("/a")]})
      for field, condition in (
          ("if", {"key": "/a"}), ("key", {"revision": 0}),
          ("if", {"key": "/a", "revision": 0, "value": ""}),
          ("revision", {"key": "/a", "revision": -1}),
          ("revision", {"key": "/a", "revision": "1"}),
          ("version", {"key": "/a", "version": 1}))),
    *((field, {"then": [put("/a")], "else": [operation]})
      for field, operation in (
          ("op", {"key": "/b"}), ("op", {"op": "move", "key": "/b"}),
          ("key", {"op": "put"}), ("key", put("b")), ("key", put("/")),
          ("key", get("/b//c")), ("value", put("/b", 1)),
          ("value_base64", put("/b", value_base64="AA==")),
          ("value", delete("/b", value="")),
          ("recursive", put("/b", recursive=True)),
          ("sequence", put("/b", sequence="true")),
          ("session", put("/b", ephemeral=True)))),
]


class FromTheCommandLine(TransactionTest):
    def cli(self, txn, *flags):
        text = txn if isinstance(txn, str) else json.dumps(txn)
        return self.node.cli("txn", *flags, stdin=text.encode())

    def test_the_output_names_the_branch_and_each_result(self):
        txn = {"if": [{"key": "/a", "revision": 0}],
               "then": [put("/a", "1"), delete("/b")],
               "else": [get("/a"), get("/b")]}
        self.assert_prints(
            self.cli(txn),
            r"succeeded, at revision \d+\nput +/a\ndelete +/b +0\n")
        self.assert_prints(self.cli(txn), r'a condition failed, at revision \d+'
                                          r'\nget +/a +"1"\nget +/b +absent\n')
        self.assertEqual(json.loads(self.cli(txn, "--json").output),
                         self.run_txn(txn))

    def test_a_file_may_have_a_byte_order_mark_and_crlf(self):
        file = self.cluster.directory / "a txn.json"
        file.write_text(json.dumps({"then": [put("/a", "þ")]}, indent=2) + "\n",
                        encoding="utf-8-sig", newline="\r\n")
        self.assert_prints(self.cli("", str(file)), r"succeeded.*\nput +/a\n")
        self.assertEqual(values(self.node), {"/a": "þ"})

    def test_a_bad_transaction_is_refused_in_one_line(self):
        with self.assert_unchanged(self.node):
            for hint, txn in (
                    ("invalid_argument: .*JSON", "{"),
                    ("invalid_argument: .*than", {"than": []}),
                    ("then must be given only once", '{"then":[],"then":[]}'),
                    ("invalid_argument: .*twice", {"then": [put("/a")] * 2}),
                    ("too_large", {"then": [get("/a")] * 129}),
                    ("too_large", " " * 2 * MIB + "{}")):
                self.assert_fails(self.cli(txn), 1, hint)
            for path in "absent.json", ".":
                self.assert_fails(self.cli("", path), 2, f"cannot read {path}")

    def test_empty_input_is_not_reported_as_a_success(self):
        self.assert_fails(self.cli(""), 1, "invalid_argument")


class IdempotencyKeys(ClusterTest):
    def test_a_retry_at_any_node_or_after_a_failover_applies_once(self):
        self.cluster.start_voters(3, *STEADY)
        leader, follower, other = self.cluster.roles()
        session = leader.open_session()
        leader.put("/doomed")
        requests = [
            ("POST", "/v1/txn", {"if": [{"key": "/once", "revision": 0}],
                                 "then": [put("/once")]}),
            ("PUT", "/v1/keys/q/?sequence=true", "1"),
            ("DELETE", "/v1/keys/doomed"), ("POST", "/v1/sessions"),
            ("POST", "/v1/locks/job", None, session)]

        def answers(node):
            return [node.call(*request, idempotency_key=f"key-{number}")
                    for number, request in enumerate(requests)]

        first = answers(leader)
        with self.assert_unchanged(other):
            self.assertEqual(answers(follower), first)
            leader.kill()
            self.cluster.leader()
            self.assertEqual(answers(other), first)

    def test_a_key_serves_one_request_only(self):
        node, = self.cluster.start_voters(1, *STEADY)
        at = node.put("/a", "1", idempotency_key="k")
        with self.assert_unchanged(node):
            for request in (("PUT", "/v1/keys/a", "2"),
                            ("DELETE", "/v1/keys/a"),
                            ("PUT", "/v1/keys/b", "1"),
                            ("POST", "/v1/txn", {"then": [put("/a", "1")]})):
                self.assert_error(node.request(*request, idempotency_key="k"),
                                  "invalid_argument", field="Idempotency-Key")
            self.assert_error(
                node.request("PUT", "/v1/keys/a", idempotency_key="k" * 257),
                "too_large", limit=256)
            self.assertEqual(
                node.put("/a", "1", idempotency_key="k", timeout_ms=9000), at)

    def test_a_retry_takes_over_a_wait_that_was_hung_up(self):
        node, = self.cluster.start_voters(1, *STEADY)
        a, b = node.open_session(), node.open_session()
        node.acquire("job", a)
        request = "POST", "/v1/locks/job", {"wait_forever": True}, b
        first = node.send(*request, idempotency_key="k")
        waiters = wait_until("b waits", lambda: node.claims("job")[1])
        first.close()
        retry = node.send(*request, idempotency_key="k")
        node.release("job", a)
        self.assertEqual([retry.response().ok().json["holder"]], waiters)
        node.release("job", b)
        self.assertEqual(node.claims("job"), ([], []))
