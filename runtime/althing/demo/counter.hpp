#pragma once

namespace althing {
class node;
} // namespace althing

namespace althing::demo {

void offer_counters(const node& host);

} // namespace althing::demo
