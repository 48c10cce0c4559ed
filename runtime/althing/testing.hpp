#pragma once

// The test kit, for programs that link `althing::testing`. With GoogleTest,
// include `althing/testing/gtest.hpp` too.

#include "althing/althing.hpp"
#include "althing/testing/simulation.hpp"
