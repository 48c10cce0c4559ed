"""What keeps other hosts and other sites' pages away from a node."""

from harness import STEADY, ClusterTest


class Listening(ClusterTest):
    def test_beyond_loopback_is_refused_without_tls(self):
        node = self.cluster.node("n1")
        good = {"--name": "n1", "--data-dir": str(node.data_dir),
                "--listen": node.address, "--advertise": node.address,
                "--http": node.http_address}
        for flag, port in ("--listen", node.port), ("--http", node.http_port):
            for host in "0.0.0.0", "[::]", "192.0.2.1":
                with self.subTest(flag=flag, host=host):
                    flags = sum({**good, flag: f"{host}:{port}"}.items(), ())
                    self.assert_fails(self.cluster.cli("node", *flags), 2,
                                      f"{flag} is beyond loopback.*--insecure")
                    self.assertFalse(node.data_dir.exists())


class Pages(ClusterTest):
    def assert_refused(self, node, **headers):
        with self.subTest(headers), self.assert_unchanged(node):
            for method, path in (("PUT", "/v1/keys/a"), ("GET", "/v1/list/"),
                                 ("GET", "/v1/watch/"), ("GET", "/v1/backup"),
                                 ("GET", "/metrics")):
                self.assert_error(node.request(method, path, headers=headers),
                                  "forbidden")

    def assert_served(self, node, **headers):
        with self.subTest(headers):
            self.assertGreater(node.put("/a", headers=headers), 0)

    def test_only_the_nodes_own_origin_is_served(self):
        node, = self.cluster.start_voters(1, *STEADY)
        for origin in ("https://other.example", "null", f"http://{node.host}",
                       f"http://{node.http_address}.other.example"):
            self.assert_refused(node, Origin=origin)
        self.assert_refused(node, **{"Sec-Fetch-Site": "cross-site"})
        self.assert_served(node, Origin=f"http://{node.http_address}")

    def test_without_tls_an_unexpected_host_is_refused(self):
        node, = self.cluster.start_voters(1, *STEADY,
                                          "--http-host", "Mine.example")
        for host in ("other.example", f"other.example:{node.http_port}",
                     "localhost.other.example", "127.0.0.1.other.example"):
            self.assert_refused(node, Host=host, Origin=f"http://{host}")
            self.assert_refused(node, Host=host)
        for host in "localhost", "[::1]:80", "mine.example:8080", "192.0.2.1":
            self.assert_served(node, Host=host)

    def test_with_tls_any_host_is_served_but_no_other_origin(self):
        self.cluster.use_tls()
        node, = self.cluster.start_voters(1, *STEADY)
        self.assert_served(node, Host="a.example", Origin="https://a.example")
        self.assert_refused(node, Origin="https://other.example")
        self.assert_refused(node, Origin=f"http://{node.http_address}")
