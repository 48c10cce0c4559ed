"""`althing certs`."""

import ssl
import stat
import subprocess
import time

from harness import ClusterTest

DAY_S = 86_400


class Certs(ClusterTest):
    def setUp(self):
        self.directory = self.cluster.directory / "new" / "certs"

    def certs(self, *flags):
        return self.cluster.cli("certs", "--dir", str(self.directory), *flags)

    def files(self):
        return {x.name: x.read_bytes() for x in self.directory.iterdir()}

    def openssl(self, *args):
        return subprocess.run(["openssl", *args], cwd=self.directory, text=True,
                              capture_output=True, check=True).stdout

    def test_it_makes_an_authority_and_keys_that_only_their_owner_reads(self):
        self.assert_prints(
            self.certs("--node", "n1", "--admin", "ann", "--client", "app"),
            "the authority: .*\nthe node n1: .*\nthe admin ann: .*\n"
            "the client app: .*\n")
        self.assertEqual(
            {x.name: stat.S_IMODE(x.stat().st_mode)
             for x in self.directory.iterdir()},
            {name + ending: mode for name in ("ca", "n1", "ann", "app")
             for ending, mode in ((".pem", 0o644), ("-key.pem", 0o600))})

    def test_a_later_run_signs_with_the_same_authority(self):
        self.certs("--node", "n1")
        before = self.files()
        self.assert_prints(self.certs("--node", "n2"), "the node n2: .*\n")
        self.assertLess(before.items(), self.files().items())
        self.assertEqual(self.openssl("verify", "-x509_strict", "-CAfile",
                                      "ca.pem", "n1.pem", "n2.pem"),
                         "n1.pem: OK\nn2.pem: OK\n")

    def test_a_certificate_has_the_hosts_and_the_lifetime_that_were_asked(self):
        self.certs("--node", "n1=db.example,192.0.2.1", "--valid", "30d")
        text = self.openssl("x509", "-in", "n1.pem", "-noout", "-ext",
                            "subjectAltName", "-enddate")
        self.assertIn("DNS:db.example, IP Address:192.0.2.1, DNS:n1", text)
        end = ssl.cert_time_to_seconds(text.split("notAfter=")[1].strip())
        self.assertEqual(round((end - time.time()) / DAY_S), 30)

    def test_a_name_is_replaced_only_with_renew(self):
        self.certs("--node", "n1")
        before = self.files()
        self.assert_fails(self.certs("--node", "n2", "--client", "n1"), 1,
                          "n1.pem .*--renew")
        self.assertEqual(self.files(), before)
        self.certs("--node", "n1", "--renew")
        self.assertEqual({name for name, text in self.files().items()
                          if text != before[name]}, {"n1.pem", "n1-key.pem"})

    def test_an_authority_without_its_key_is_not_replaced(self):
        self.certs("--node", "n1")
        (self.directory / "ca-key.pem").unlink()
        before = self.files()
        self.assert_fails(self.certs("--node", "n2", "--renew"), 1,
                          "ca-key.pem")
        self.assertEqual(self.files(), before)

    def test_a_bad_order_has_status_2_and_creates_nothing(self):
        for hint, *flags in (
                ("at least one",), ("clash", "--node", "ca"),
                ("clash", "--client", "n1-key"), ("--admin", "--admin", "../a"),
                ("--node", "--node", ""), ("ports", "--node", "n1=a:7400"),
                ("--node", "--node", "n1=a,,b"),
                ("once", "--node", "a", "--client", "a"),
                ("--valid", "--node", "a", "--valid", "30")):
            with self.subTest(flags):
                self.assert_fails(self.certs(*flags), 2, hint)
                self.assertFalse(self.directory.parent.exists())
