"""What each release has stored in etcd opens whole."""

from urllib.parse import unquote

from harness import wait_until
from test_releases import ReleaseTest


class ReleasesOnEtcd(ReleaseTest):
    def load(self, stored):
        etcd = self.cluster.use_etcd()
        etcd.wait_until_ready()
        for file in (stored / "keys").iterdir():
            etcd.put(unquote(file.name), file.read_bytes()).ok()
        return etcd

    def test_a_journal_opens(self):
        for stored, known in self.each_release("etcd"):
            self.load(stored)
            self.assert_whole(self.start(self.cluster.node("n1"), known), known)

    def test_a_journal_is_whole_and_marked_after_an_upgrade(self):
        def version():
            """The first field of the bootstrap record."""
            return ord(etcd.ctl("get", "/althing/@journal/state/charter",
                                "--print-value-only", "--hex")[4:8]
                       .encode().decode("unicode_escape"))

        stored, known = next(self.each_release("etcd"))
        etcd = self.load(stored)
        node = self.cluster.node("n1").start()
        self.assertEqual((node.status()["level"], version()), (0, 1))
        self.assertEqual(node.call("POST", "/v1/upgrade"), {"level": 1})
        wait_until("etcd has the level", lambda: version() == 101)
        node.kill()
        self.assertEqual(node.start().status()["level"], 1)
        self.assert_whole(node, known)
