"""Locks and fences over HTTP."""

import time

from harness import KIB, STEADY, ClusterTest, Session, claims_in, wait_until

PATH = "/v1/locks/job"


def claim(session, holder, token=None, mode="exclusive", count=1, **more):
    granted = {} if token is None else {"token": token}
    return {"session": session.id, "holder": holder, "mode": mode,
            "count": count, **granted, **more}


def fenced_writes(token, lock="job"):
    fence = f"fence_lock={lock}&fence_token={token}"
    return [("PUT", f"/v1/keys/data?{fence}", "new"),
            ("DELETE", f"/v1/keys/data?{fence}"),
            ("POST", "/v1/txn", {"fence_lock": lock, "fence_token": token,
                                 "then": [{"op": "put", "key": "/data"}]})]


class LockTest(ClusterTest):
    def assert_fenced(self, node, token, lock="job"):
        with self.assert_unchanged(node):
            for request in fenced_writes(token, lock):
                self.assert_error(node.request(*request), "fenced", lock=lock,
                                  token=token)

    def assert_current(self, node, token):
        for request, value in zip(fenced_writes(token), (b"new", None, b"")):
            node.call(*request)
            self.assertEqual(node.get("/data"), value)


class OnOneNode(LockTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1, *STEADY)
        self.a, self.b, self.c = (self.node.open_session() for _ in range(3))

    def test_an_exclusive_lock_has_one_holder_and_rising_tokens(self):
        token = self.node.acquire("job", self.a, holder="a", value="here")
        self.assertEqual(token, self.node.status()["revision"])
        self.assertEqual(self.node.lock("job"), {
            "lock": "job", "waiters": [],
            "holders": [claim(self.a, "a", token, value="here")]})
        with self.assert_unchanged(self.node):
            for fields in {}, {"mode": "shared"}, {"holder": "a"}:
                self.assert_error(
                    self.node.request("POST", PATH, fields, self.b),
                    "lock_held", lock="job",
                    holders=[claim(self.a, "a", token)])
        self.node.release("job", self.a)
        self.assert_error(self.node.request("GET", PATH), "not_found")
        self.assertGreater(self.node.acquire("job", self.b), token)

    def test_shared_holders_keep_a_writer_out_but_do_not_starve_it(self):
        tokens = [self.node.acquire("job", session, holder=name, mode="shared")
                  for session, name in ((self.a, "a"), (self.b, "b"))]
        self.assertLess(*tokens)
        writer = self.node.queue("job", self.c, "writer")
        readers = [self.node.queue("job", self.c, name, mode="shared")
                   for name in ("r1", "r2")]
        self.node.release("job", self.a)
        self.assert_fenced(self.node, tokens[0])
        self.assert_current(self.node, tokens[1])
        self.assertEqual(self.node.claims("job"),
                         (["b"], ["writer", "r1", "r2"]))
        self.node.release("job", self.b)
        writer.response().ok()
        self.assertEqual(self.node.claims("job"), (["writer"], ["r1", "r2"]))
        self.node.release("job", self.c, holder="writer")
        self.assertEqual([x.response().json["holder"] for x in readers],
                         ["r1", "r2"])
        self.assertEqual(self.node.claims("job"), (["r1", "r2"], []))

    def test_a_shared_holder_is_refused_rather_than_wait_for_itself(self):
        token = self.node.acquire("job", self.a, holder="a", mode="shared")
        self.assert_error(
            self.node.request("POST", PATH, None, self.a, holder="a",
                              wait_forever=True),
            "lock_held", lock="job",
            holders=[claim(self.a, "a", token, "shared")])

    def test_preemption_fences_the_holder_and_tells_the_waiters(self):
        old = self.node.acquire("job", self.a)
        waiter = self.node.queue("job", self.b, "b")
        new = self.node.acquire("job", self.c, holder="c", mode="preempt")
        self.assert_error(waiter.response(), "lock_held", lock="job",
                          holders=[claim(self.c, "c", new)])
        self.assertEqual(self.node.claims("job"), (["c"], []))
        self.assert_fenced(self.node, old)
        self.assert_current(self.node, new)

    def test_a_wait_ends_when_its_time_is_up_and_leaves_the_queue(self):
        token = self.node.acquire("job", self.a, holder="a")
        began = time.monotonic()
        self.assert_error(
            self.node.request("POST", PATH, {"wait_ms": 300}, self.b),
            "lock_held", lock="job", holders=[claim(self.a, "a", token)])
        self.assertGreaterEqual(time.monotonic() - began, 0.3)
        self.assertEqual(self.node.claims("job"), (["a"], []))

    def test_waiting_for_ever_outlasts_the_timeout_of_the_request(self):
        self.node.acquire("job", self.a)
        waiter = self.node.queue("job", self.b, "b", wait_forever=True,
                                 timeout_ms=1000)
        self.assertEqual(self.node.request(
            "POST", PATH, {"wait_ms": 1300}, self.c).json["error"], "lock_held")
        self.node.release("job", self.a)
        self.assert_current(self.node, waiter.response().ok().json["token"])

    def test_reentry_keeps_the_token_and_is_counted(self):
        token = self.node.acquire("job", self.a, holder="a")
        self.node.queue("job", self.b, "b")
        self.assertEqual(self.node.acquire("job", self.a, holder="a"), token)
        for count in 2, 1:
            self.assertEqual(self.node.lock("job")["holders"],
                             [claim(self.a, "a", token, count=count, value="")])
            self.node.release("job", self.a)
        self.assertEqual(self.node.claims("job"), (["b"], []))

    def test_unnamed_holders_of_one_session_are_strangers(self):
        first, second = (
            self.node.call("POST", PATH, None, self.a, mode="shared")["holder"]
            for _ in range(2))
        self.assertNotEqual(first, second)
        self.assert_error(self.node.request("DELETE", PATH, None, self.a),
                          "invalid_argument", field="holder")
        self.node.release("job", self.a, holder=first)
        self.assertEqual(self.node.claims("job"), ([second], []))
        self.node.acquire("other", self.a)
        again = self.node.request("POST", "/v1/locks/other", None, self.a)
        self.assertEqual(again.json["error"], "lock_held")

    def test_a_wait_is_cancelled_by_a_delete(self):
        token = self.node.acquire("job", self.a, holder="a")
        waiter = self.node.queue("job", self.b, "b")
        self.node.release("job", self.b)
        self.assert_error(waiter.response(), "lock_held", lock="job",
                          holders=[claim(self.a, "a", token)])
        self.assertEqual(self.node.claims("job"), (["a"], []))

    def test_a_wait_is_cancelled_by_hanging_up(self):
        self.node.acquire("job", self.a, holder="a")
        waiter = self.node.queue("job", self.b, "b", wait_forever=True)
        self.node.queue("job", self.c, "c")
        waiter.close()
        wait_until("b has left the queue",
                   lambda: self.node.claims("job") == (["a"], ["c"]))
        self.node.release("job", self.a)
        self.assertEqual(self.node.claims("job"), (["c"], []))

    def test_hanging_up_cancels_a_wait_even_after_stray_bytes(self):
        self.node.acquire("job", self.a, holder="a")
        body = '{"holder": "b", "wait_forever": true}'
        waiter = self.dial(self.node.http_port)
        waiter.sendall(f"POST /v1/locks/job HTTP/1.1\r\n"
                       f"Althing-Session: {self.b.secret}\r\n"
                       f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_until("b waits", lambda: self.node.claims("job")[1] == ["b"])
        waiter.sendall(b"\r\n")
        waiter.close()
        wait_until("b has left the queue",
                   lambda: self.node.claims("job") == (["a"], []))

    def test_a_listing_of_claims_goes_on_after_the_longest_key(self):
        name = "/".join("n" * 500)
        for holder in "a", "b":
            self.node.acquire(name, self.a, holder=holder, mode="shared")
        self.assertEqual(len(self.node.entries("/_althing/locks", limit=1)), 2)

    def test_a_waiter_is_told_when_its_session_ends(self):
        self.node.acquire("job", self.a, holder="a")
        waiter = self.node.queue("job", self.b, "b")
        self.node.close_session(self.b)
        self.assert_error(waiter.response(), "session_expired",
                          session=self.b.id)
        self.assertEqual(self.node.claims("job"), (["a"], []))

    def test_only_the_holder_releases_unless_it_is_forced(self):
        token = self.node.acquire("job", self.a, holder="a")
        self.node.acquire("job", self.a, holder="a")
        waiter = self.node.queue("job", self.c, "c")
        with self.assert_unchanged(self.node):
            for session, holder in ((self.b, ""), (self.b, "a"), (self.a, "x"),
                                    (None, "a")):
                self.assert_error(
                    self.node.request("DELETE", PATH, None, session,
                                      holder=holder),
                    "not_lock_owner", lock="job", caller=session and session.id)
            self.assert_error(
                self.node.request("DELETE", PATH, force=True, holder="x"),
                "not_found")
        self.node.release("job", force=True)
        self.assert_current(self.node, waiter.response().ok().json["token"])
        self.assert_fenced(self.node, token)

    def test_a_fence_passes_only_with_the_current_token_of_its_lock(self):
        token = self.node.acquire("job", self.a)
        self.node.acquire("other", self.a)
        self.assert_current(self.node, token)
        for wrong in 0, token - 1, token + 1, 2**64 - 1:
            self.assert_fenced(self.node, wrong)
        for lock in "other", "unknown":
            self.assert_fenced(self.node, token, lock)
        self.node.release("job", self.a)
        self.assert_fenced(self.node, token)
        self.node.acquire("job", self.a)
        self.assert_fenced(self.node, token)

    def test_expiry_passes_the_lock_on_and_not_early(self):
        opened_at = time.monotonic()
        brief = self.node.open_session(ttl_ms=1500)
        old = self.node.acquire("job", brief)
        new = self.node.acquire("job", self.b, wait_forever=True)
        self.assertGreaterEqual(time.monotonic() - opened_at, 1.5)
        self.assert_fenced(self.node, old)
        self.assert_current(self.node, new)
        for method in "POST", "DELETE":
            self.assert_error(self.node.request(method, PATH, None, brief),
                              "session_expired", session=brief.id)

    def test_locks_are_listed_in_pages_and_apart_from_keys(self):
        names = ["a", "a/b", "b"]
        for name in reversed(names):
            self.node.acquire(name, self.a)
        self.node.queue("b", self.b, "b")
        first = self.node.call("GET", "/v1/locks", limit=2)
        rest = self.node.call("GET", "/v1/locks", after="a/b")
        self.assertEqual((first["more"], rest["more"]), (True, False))
        self.assertEqual(first["locks"] + rest["locks"],
                         [self.node.lock(name) for name in names])
        self.assertEqual(self.node.entries(), {})
        self.assertEqual(self.node.delete("/", recursive=True,
                                          force=True)["deleted"], 0)
        sessions = self.node.call("GET", "/v1/sessions")["sessions"]
        self.assertIn({"id": self.a.id, "ttl_ms": 600_000, "keys": 0,
                       "locks": 3}, sessions)
        self.node.close_session(self.a)
        left = self.node.call("GET", "/v1/locks")["locks"]
        self.assertEqual([claims_in(x) for x in left], [(["b"], [])])

    def test_a_watch_streams_each_state_of_its_lock_and_no_other(self):
        stream = self.node.watch_lock("job")
        self.assertEqual(claims_in(stream.event()), ([], []))
        self.node.acquire("job/below", self.a)
        self.node.acquire("job", self.a, holder="a", value="first")
        self.assertEqual(stream.event()["holders"],
                         self.node.lock("job")["holders"])
        waiter = self.node.queue("job", self.b, "b")
        self.node.release("job", self.a)
        waiter.response().ok()
        self.node.release("job", self.b)
        states = stream.until(lambda x: claims_in(x) == (["b"], []))
        self.assertEqual(claims_in(states[0]), (["a"], ["b"]))
        self.assertEqual(claims_in(stream.event()), ([], []))

    def test_bad_input_is_refused_and_changes_nothing(self):
        self.node.acquire("job", self.a)
        wrong = Session(self.a.id, self.a.secret + "0")
        with self.assert_unchanged(self.node):
            for field, *request in INVALID_REQUESTS:
                with self.subTest(request):
                    self.assert_error(
                        self.node.request(*request, session=self.b),
                        "invalid_argument", field=field)
            for limit, path, fields in (
                    (KIB, "/v1/locks/" + "n" * (KIB + 1), {}),
                    (256, PATH, {"holder": "h" * 257}),
                    (64 * KIB, PATH, {"value": "v" * (64 * KIB + 1)})):
                self.assert_error(
                    self.node.request("POST", path, fields, self.b),
                    "too_large", limit=limit)
            self.assert_error(self.node.request("POST", PATH),
                              "invalid_argument", field="session")
            for request in (("POST", PATH, {"mode": "preempt"}, wrong),
                            ("DELETE", PATH, None, wrong),
                            ("POST", "/v1/locks/_althing/a", None, self.a)):
                self.assert_error(self.node.request(*request), "forbidden")


INVALID_REQUESTS = [
    *(("lock", "POST", f"/v1/locks{name}")
      for name in ("", "/", "//a", "/a//b", "/a/..", "/a%0A", "/%FF")),
    *((field, "POST", PATH, {field: value}) for field, value in (
        ("mode", "both"), ("mode", 1), ("wait_ms", -1), ("wait_ms", 1.5),
        ("wait_ms", "1"), ("wait_forever", "yes"), ("holder", 1),
        ("holder", "a\nb"), ("value", 1), ("value_base64", "!"),
        ("colour", "red"))),
    ("wait_ms", "POST", PATH, {"wait_ms": 1, "wait_forever": True}),
    ("body", "POST", PATH, "{"),
    ("force", "DELETE", f"{PATH}?force=1"),
    ("watch", "GET", f"{PATH}?watch=yes"),
    ("limit", "GET", "/v1/locks?limit=0"),
    ("fence_token", "PUT", "/v1/keys/a?fence_lock=job"),
    ("fence_token", "PUT", "/v1/keys/a?fence_lock=job&fence_token="),
    ("fence_lock", "PUT", "/v1/keys/a?fence_token=1"),
    ("fence_lock", "PUT", "/v1/keys/a?fence_lock=&fence_token=1"),
]


class OnThreeNodes(LockTest):
    def setUp(self):
        self.cluster.start_voters(3, *STEADY)
        self.nodes = self.cluster.roles()

    def test_waiters_at_any_node_are_granted_in_order_of_arrival(self):
        leader = self.nodes[0]
        names = list("dbfaec")
        sessions = [leader.open_session() for _ in names][::-1]
        tokens = [leader.acquire("job", sessions[0], holder=names[0])]
        waiters = [
            self.nodes[turn % 3].queue("job", sessions[turn], names[turn])
            for turn in range(1, len(names))]
        for turn, waiter in enumerate(waiters, 1):
            leader.release("job", sessions[turn - 1])
            tokens.append(waiter.response().ok().json["token"])
            self.assertEqual(leader.claims("job"),
                             ([names[turn]], names[turn + 1:]))
        self.assertEqual(tokens, sorted(set(tokens)))

    def test_tokens_waits_and_watches_outlive_the_leader(self):
        leader, survivor, other = self.nodes
        a, b = leader.open_session(), leader.open_session()
        token = leader.acquire("job", a, holder="a")
        waiter = survivor.queue("job", b, "b")
        stream = other.watch_lock("job")
        before = leader.lock("job")
        leader.kill()
        self.assertEqual(self.cluster.leader().lock("job"), before)
        self.assert_current(other, token)
        other.release("job", a)
        self.assertGreater(waiter.response().ok().json["token"], token)
        self.assert_fenced(survivor, token)
        states = stream.until(lambda x: claims_in(x) == (["b"], []))
        self.assertEqual(claims_in(states[0]), (["a"], ["b"]))
