"""Sessions over time: renewal, expiry, elections and outages."""

import time

from harness import ClusterTest, wait_until


def renew(node, session):
    return node.request("POST", f"/v1/sessions/{session.id}/renew", None,
                        session)


class Sessions(ClusterTest):
    def test_expiry_is_not_early_and_removes_all_keys_at_one_revision(self):
        node, other, _ = self.cluster.start_voters(3)
        watch = other.watch("/e")
        opened_at = time.monotonic()
        session = node.open_session(ttl_ms=2000)
        for key in "/e/1", "/e/2":
            node.put(key, "v", session=session, ephemeral=True)
        first, second = watch.take(4)[2:]
        self.assertGreaterEqual(time.monotonic() - opened_at, 2)
        self.assertEqual(
            [(x["event"], x["value"], x.get("last")) for x in (first, second)],
            [("remove", "v", None), ("remove", "v", True)])
        self.assertEqual(first["revision"], second["revision"])
        self.assertEqual(node.entries(), {})
        self.assert_error(renew(node, session), "session_expired",
                          session=session.id)

    def test_a_renewed_session_outlives_a_longer_one_that_is_not(self):
        node, = self.cluster.start_voters(1)
        kept, idle = node.open_session(2000), node.open_session(3000)
        node.put("/kept", session=kept, ephemeral=True)
        node.put("/idle", session=idle, ephemeral=True)
        wait_until("the idle session expires",
                   lambda: renew(node, kept).ok() and node.get("/idle") is None)
        self.assertEqual(list(node.entries()), ["/kept"])

    def test_a_session_outlives_the_node_that_opened_it(self):
        self.cluster.start_voters(3)
        leader, survivor, _ = self.cluster.roles()
        session = leader.open_session()
        leader.put("/e", session=session, ephemeral=True)
        leader.kill()
        renew(survivor, session).ok()
        self.assertEqual(survivor.entries()["/e"]["owner"], session.id)

    def test_an_outage_does_not_use_up_a_session(self):
        node, = self.cluster.start_voters(1)
        session = node.open_session(ttl_ms=2500)
        node.put("/e", "v", session=session, ephemeral=True)
        node.freeze()
        time.sleep(3)  # The outage itself.
        node.thaw()
        renew(node, session).ok()
        self.assertEqual(node.get("/e"), b"v")
