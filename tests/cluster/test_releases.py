"""What each release has stored opens whole. See record_release.py."""

import json
import shutil

from harness import Session, wait_until
from record_release import COUNTER_TYPE, COUNTERS, RELEASES
from test_backup import BackupTest


def within(new, old):
    """`new`, without the fields that later releases have added."""
    if isinstance(old, dict):
        return {name: within(new[name], old[name]) for name in old}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(new, old, strict=True)]
    return new


class ReleaseTest(BackupTest):
    def each_release(self, journal):
        archives = sorted(RELEASES.glob(f"*/{journal}.tar.xz"))
        self.assertTrue(archives)
        for archive in archives:
            stored = self.folder / archive.parent.name
            shutil.unpack_archive(archive, stored)
            yield stored, json.loads((stored / "known.json").read_text())

    def start(self, node, known):
        # A cluster of level 0 has no entities.
        if any("entities" in x for x in known["parts"].values()):
            node.flags.append("--demo")
        return node.start()

    def assert_messages(self, node, known):
        def total():
            return sum(int(node.call("POST", f"{COUNTERS}/{x}/Get")["value"])
                       for x in ("spring", "pool"))

        node.call("POST", f"{COUNTER_TYPE}/resume")
        wait_until("the unsent messages have arrived",
                   lambda: node.call("GET", COUNTERS)["unsent"] == 0)
        self.assertEqual(total(), known["total"])
        parked = node.call("GET", "/v1/parked/counter")["parked"]
        self.assertEqual(within(parked, known["parked"]), known["parked"])

    def assert_entities(self, node, known):
        if "messages" in known:
            self.assert_messages(node, known["messages"])
        for part, own in known["parts"].items():
            if "entities" not in own:
                continue
            for route, shown in own["entities"].items():
                self.assertEqual(within(node.call("GET", route), shown), shown)
            # It must not pass for the message that has arrived already.
            node.call("POST", f"{COUNTERS}/{part}-giver/Move",
                      {"to": f"{part}-taker", "amount": 3})
            wait_until("a new message arrives", lambda part=part: node.call(
                "POST", f"{COUNTERS}/{part}-taker/Get") == {"value": "5"})

    def assert_state(self, node, known):
        entries = node.entries()
        self.assertEqual(list(entries), list(known["entries"]))
        self.assertEqual(within(entries, known["entries"]), known["entries"])
        for route, answer in known["answers"].items():
            # That of the cluster, which has moved on.
            del answer["revision"]
            self.assertEqual(within(node.call("GET", route), answer), answer)
        self.assert_entities(node, known)
        for part, own in known["parts"].items():
            self.assertEqual(node.get(f"/{part}/bytes"), bytes(range(256)))
            self.assert_error(
                node.request("PUT", f"/v1/jobs/t/{part}/deleted",
                             {"version": 7, "type": "echo"}),
                "outdated", stored=7, requested=7)
            self.assertGreater(
                node.put("/fenced", fence_lock=f"{part}/one",
                         fence_token=own["token"]), own["once"])

    def assert_whole(self, node, known):
        """With what a restore drops."""
        self.assert_state(node, known)
        events = known["events"]
        replayed = node.watch("/log", events[0]["revision"]).take(len(events))
        self.assertEqual(within(replayed, events), events)
        for part, own in known["parts"].items():
            self.assertEqual(
                node.put(f"/{part}/once", "1", idempotency_key=part),
                own["once"])
            node.close_session(Session(**own["session"]))
            self.assertIsNone(node.get(f"/{part}/here"))


class Releases(ReleaseTest):
    def test_a_data_directory_opens(self):
        for stored, known in self.each_release("raft"):
            node = self.cluster.node("n1")
            node.data_dir = stored / "data"
            self.assert_whole(self.start(node, known), known)

    def test_a_backup_restores(self):
        for stored, known in self.each_release("raft"):
            node = self.restored(stored / "backup")
            self.assert_state(self.start(node, known), known)

    def test_an_export_imports(self):
        exports = [x for x in self.each_release("raft")
                   if (x[0] / "export").exists()]
        self.assertTrue(exports)
        for stored, known in exports:
            node = self.start(self.cluster.node("n1"), known)
            node.call("POST", f"{COUNTERS}/warm/Get")
            self.assert_prints(
                node.cli("entity", "import", "counter", str(stored / "export")),
                "imported 5 entities and 16 messages of counter\n")
            self.assert_entities(node, known)
