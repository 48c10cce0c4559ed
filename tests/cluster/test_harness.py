"""The harness itself, where a fault of its own would fail other tests."""

import signal
import sys

from harness import ClusterTest

# PR_SET_PTRACER, with PR_SET_PTRACER_ANY
TRACEE = """
import ctypes, signal
ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))
print("ready", flush=True)
signal.pause()
"""
# PTRACE_SEIZE
TRACER = """
import ctypes, os, sys, time
pid = int(sys.argv[1])
assert ctypes.CDLL(None).ptrace(0x4206, pid, None, None) == 0
print("ready", flush=True)
os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
time.sleep(0.5)
"""


class Processes(ClusterTest):
    def start(self, code, *args):
        process = self.cluster.spawn("-c", code, *args, program=sys.executable)
        process.wait_for_output("ready")
        return process

    def test_one_that_is_killed_while_it_is_traced_is_waited_for(self):
        tracee = self.start(TRACEE)
        self.start(TRACER, str(tracee.pid))
        tracee.kill()
        self.assertEqual(tracee.status, -signal.SIGKILL)
