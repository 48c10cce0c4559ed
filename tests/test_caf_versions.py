"""CMake refuses a CAF that the shim does not know, however it finds it."""

import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

TARGETS = """
foreach(part core io)
  add_library(CAF::${part} INTERFACE IMPORTED)
  target_include_directories(CAF::${part}
    INTERFACE "$<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/caf/include>")
endforeach()
"""


class Versions(unittest.TestCase):
    def setUp(self):
        self.project = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        file = self.project / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text + "\n")

    def fake_headers(self, version, type_id="using type_id_t = uint16_t;"):
        self.write("caf/include/caf/config.hpp", "")
        self.write("caf/include/caf/detail/build_config.hpp",
                   f'#define CAF_VERSION_STR "{version}"')
        self.write("caf/include/caf/type_id.hpp", type_id)

    def configure(self, *options, prelude=""):
        self.write("CMakeLists.txt", f"""
            cmake_minimum_required(VERSION 3.25)
            project(application LANGUAGES CXX)
            {prelude}
            add_subdirectory("{ROOT}" althing)""")
        return subprocess.run(
            ["cmake", "-S", self.project, "-B", self.project / "build",
             f"-DCMAKE_PREFIX_PATH={self.project}/caf", *options],
            capture_output=True, text=True, timeout=120)

    def assert_refuses(self, result, version):
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("supports CAF 0.17.6 and 1.1.0, but the version found "
                      f"is {version}.", " ".join(result.stderr.split()))

    def assert_accepts(self, result):
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_plain_files_of_another_version_are_refused(self):
        self.write("caf/include/caf/actor_system.hpp", "")
        self.write("caf/include/caf/config.hpp", "#define CAF_VERSION 1807")
        for part in "core", "io":
            self.write(f"caf/lib/libcaf_{part}.a", "")
        self.assert_refuses(
            self.configure("-DCMAKE_DISABLE_FIND_PACKAGE_CAF=ON"), "0.18.7")

    def test_a_package_of_another_version_is_refused_unless_asked_for(self):
        self.write("caf/lib/cmake/CAF/CAFConfig.cmake", TARGETS)
        self.fake_headers("1.2.0")
        self.assert_refuses(self.configure(), "1.2.0")
        self.assert_accepts(self.configure("-DALTHING_ANY_CAF=ON"))

    def test_targets_that_exist_already_are_checked_too(self):
        self.fake_headers("1.0.2")
        self.assert_refuses(self.configure(prelude=TARGETS), "1.0.2")
        self.fake_headers("1.1.0")
        self.assert_accepts(self.configure(prelude=TARGETS))

    def test_the_main_branch_is_refused_despite_its_number(self):
        self.fake_headers("1.1.0", "enum class type_id_t : uint16_t {};")
        self.assert_refuses(self.configure(prelude=TARGETS), "2.0.0-main")
