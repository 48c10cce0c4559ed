#pragma once

// The whole public API.

#include "althing/cache.hpp"
#include "althing/client.hpp"
#include "althing/errc.hpp"
#include "althing/error.hpp"
#include "althing/error_details.hpp"
#include "althing/handles.hpp"
#include "althing/keys.hpp"
#include "althing/leaders.hpp"
#include "althing/limits.hpp"
#include "althing/locks.hpp"
#include "althing/members.hpp"
#include "althing/node.hpp"
#include "althing/scoped.hpp"
#include "althing/sessions.hpp"
#include "althing/transactions.hpp"
#include "althing/watches.hpp"
