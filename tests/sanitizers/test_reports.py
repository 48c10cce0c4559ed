"""The sanitizers can fail, and leave their reports where the run looks."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path


def report_of(defect, kill=False):
    """Runs with the preset's options, but for a report folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        env = dict(os.environ)
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS":
            env[name] = re.sub(r"log_path=[^:]*", f"log_path={folder}/report",
                               env.get(name, ""))
        with subprocess.Popen([env["ALTHING_DEFECTS"], defect], env=env,
                              stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            if kill:
                process.kill()
        reports = "".join(x.read_text() for x in Path(folder).iterdir())
        return process.returncode, reports


class ReportTest(unittest.TestCase):
    def assert_reports(self, defect, pattern, kill=False):
        status, report = report_of(defect, kill)
        self.assertRegex(report, pattern)
        self.assertNotEqual(status, 0)

    def test_actors_that_take_turns_by_message_are_not_reported(self):
        self.assertEqual(report_of("none"), (0, ""))


class Asan(ReportTest):
    def test_a_write_past_a_block_is_reported(self):
        self.assert_reports("overflow", "heap-buffer-overflow")

    def test_a_leak_is_reported(self):
        self.assert_reports("leak", "detected memory leaks")

    def test_a_signed_overflow_is_reported(self):
        self.assert_reports("signed-overflow", "signed integer overflow")

    def test_an_index_past_the_size_but_within_the_capacity_is_reported(self):
        self.assert_reports("index", "(?s)ABRT.*__glibcxx_assert_fail")


class Tsan(ReportTest):
    def test_a_race_between_two_actors_is_reported(self):
        self.assert_reports("race", "(?s)data race.*global .*tally")

    def test_the_report_outlives_a_process_that_is_killed(self):
        self.assert_reports("race", "(?s)data race.*global .*tally", kill=True)
