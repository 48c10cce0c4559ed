"""What each release has stored in PostgreSQL opens whole."""

from test_releases import ReleaseTest


class ReleasesOnPostgres(ReleaseTest):
    def test_its_tables_open(self):
        for stored, known in self.each_release("postgres"):
            server = self.cluster.new_postgres().start()
            server.sql((stored / "dump.sql").read_text())
            node = self.cluster.node("n1", "--entity-store", server.uri)
            node.data_dir = stored / "data"
            self.assert_entities(self.start(node, known), known)
