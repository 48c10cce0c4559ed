"""What each release has stored in etcd opens whole."""

from urllib.parse import unquote

from test_releases import ReleaseTest


class ReleasesOnEtcd(ReleaseTest):
    def test_a_journal_opens(self):
        for stored, known in self.each_release("etcd"):
            etcd = self.cluster.use_etcd()
            etcd.wait_until_ready()
            for file in (stored / "keys").iterdir():
                value = file.read_bytes()
                put = self.cluster.spawn(
                    "--endpoints", etcd.endpoints, "--command-timeout", "25s",
                    "put", unquote(file.name), *([] if value else [""]),
                    stdin=value, program="etcdctl")
                self.assertEqual(put.wait(), 0, put.log)
            self.assert_whole(self.cluster.node("n1").start(), known)
