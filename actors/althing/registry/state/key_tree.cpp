#include "althing/registry/state/key_tree.hpp"

#include <algorithm>

namespace althing::detail {

/// A leaf has records, and any other node has branches. None is empty, and all
/// leaves are at one depth.
struct key_node {
  struct branch {
    /// No key of the child is below this, and all keys of the branch before
    /// are. It means nothing in a node's first branch.
    std::string from;
    key_node_ptr child;
  };

  key_totals totals;
  std::vector<record_ptr> records;
  std::vector<branch> branches;

  bool is_leaf() const {
    return branches.empty();
  }

  size_t size() const {
    return records.size() + branches.size();
  }

  /// The position of the first record that is not below the key.
  size_t record_for(std::string_view key) const {
    // Each step of a binary search would wait for another record to be fetched
    // from memory. This waits twice, for several at once.
    constexpr size_t stride = 8;
    auto first = scan(key, stride - 1, records.size(), stride) - (stride - 1);
    return scan(key, first, std::min(first + stride - 1, records.size()), 1);
  }

  /// Stops at a record that is not below the key, or from `end` on.
  size_t scan(std::string_view key, size_t at, size_t end,
              size_t stride) const {
    for (auto next = at; next < end; next += stride)
      records[next].prefetch();
    while (at < end && records[at]->key() < key)
      at += stride;
    return at;
  }

  size_t branch_for(std::string_view key) const {
    auto at
      = std::partition_point(branches.begin() + 1, branches.end(),
                             [key](const auto& x) { return x.from <= key; });
    return static_cast<size_t>(at - branches.begin()) - 1;
  }

  /// The positions of the records or branches that the range touches, with the
  /// second one past the last.
  std::pair<size_t, size_t> span_of(const key_range& range) const {
    if (is_leaf())
      return {record_for(range.from),
              range.to.empty() ? size() : record_for(range.to)};
    return {branch_for(range.from),
            range.to.empty() ? size() : branch_for(range.to) + 1};
  }
};

namespace {

/// A node is split when it gets this large.
constexpr size_t max_node_size = 64;

template <class Item>
auto at_position(std::vector<Item>& items, size_t position) {
  return items.begin() + static_cast<ptrdiff_t>(position);
}

template <class Item>
void move_tail(std::vector<Item>& from, size_t first, std::vector<Item>& to) {
  to.insert(to.end(), std::make_move_iterator(at_position(from, first)),
            std::make_move_iterator(from.end()));
  from.erase(at_position(from, first), from.end());
}

/// Copies the node first if another tree shares it.
key_node& writable(key_node_ptr& node) {
  if (node.use_count() > 1)
    node = std::make_shared<key_node>(*node);
  return *node;
}

/// Moves the upper half into a new node.
key_node::branch split(key_node& full) {
  auto upper = std::make_shared<key_node>();
  if (full.is_leaf())
    move_tail(full.records, full.size() / 2, upper->records);
  else
    move_tail(full.branches, full.size() / 2, upper->branches);
  for (const auto& each : upper->records)
    upper->totals += key_totals::of(*each);
  for (const auto& each : upper->branches)
    upper->totals += each.child->totals;
  full.totals -= upper->totals;
  std::string from{upper->is_leaf() ? upper->records.front()->key()
                                    : upper->branches.front().from};
  return {std::move(from), std::move(upper)};
}

record_ptr put_below(key_node_ptr& subtree, record_ptr next) {
  auto& node = writable(subtree);
  node.totals += key_totals::of(*next);
  record_ptr before;
  if (node.is_leaf()) {
    auto at = at_position(node.records, node.record_for(next->key()));
    if (at != node.records.end() && (*at)->key() == next->key())
      before = std::exchange(*at, std::move(next));
    else
      node.records.insert(at, std::move(next));
  } else {
    auto at = at_position(node.branches, node.branch_for(next->key()));
    before = put_below(at->child, std::move(next));
    if (at->child->size() == max_node_size)
      node.branches.insert(at + 1, split(*at->child));
  }
  if (before)
    node.totals -= key_totals::of(*before);
  return before;
}

/// Joins a branch to the one before it if both are small, so that erasing
/// leaves no tree of nearly empty nodes.
void join_if_small(key_node& parent, size_t position) {
  if (position == 0 || position >= parent.branches.size())
    return;
  auto right = at_position(parent.branches, position);
  if ((right - 1)->child->size() + right->child->size() > max_node_size / 2)
    return;
  auto& into = writable((right - 1)->child);
  auto& from = writable(right->child);
  if (!from.is_leaf())
    from.branches.front().from = std::move(right->from);
  into.totals += from.totals;
  move_tail(from.records, 0, into.records);
  move_tail(from.branches, 0, into.branches);
  parent.branches.erase(right);
}

/// May leave the node empty.
key_totals erase_below(key_node_ptr& subtree, const key_range& range,
                       reclaimer* unused) {
  auto& node = writable(subtree);
  auto [first, end] = node.span_of(range);
  key_totals erased;
  if (node.is_leaf()) {
    for (auto at = first; at < end; ++at)
      erased += key_totals::of(*node.records[at]);
    node.records.erase(at_position(node.records, first),
                       at_position(node.records, end));
  } else {
    for (auto at = first; at < end; ++at) {
      auto& child = node.branches[at].child;
      auto is_at_edge = at == first || at + 1 == end;
      erased += is_at_edge ? erase_below(child, range, unused) : child->totals;
      if (is_at_edge && child->size() > 0)
        continue;
      if (unused != nullptr && !is_at_edge)
        unused->add(std::move(child));
      child = nullptr;
    }
    std::erase_if(node.branches, [](const auto& x) { return !x.child; });
    join_if_small(node, first + 1);
    join_if_small(node, first);
  }
  node.totals -= erased;
  return erased;
}

key_totals totals_below(const key_node& node, const key_range& range) {
  auto [first, end] = node.span_of(range);
  key_totals sum;
  for (auto at = first; at < end; ++at) {
    if (node.is_leaf())
      sum += key_totals::of(*node.records[at]);
    else if (at == first || at + 1 == end)
      sum += totals_below(*node.branches[at].child, range);
    else
      sum += node.branches[at].child->totals;
  }
  return sum;
}

bool visit_below(const key_node& node, const key_range& range,
                 const key_tree::visitor& each) {
  auto [first, end] = node.span_of(range);
  for (auto at = first; at < end; ++at)
    if (node.is_leaf() ? !each(node.records[at])
                       : !visit_below(*node.branches[at].child, range, each))
      return false;
  return true;
}

} // namespace

key_totals& key_totals::operator+=(const key_totals& more) {
  count += more.count;
  weight += more.weight;
  owned += more.owned;
  hash += more.hash;
  return *this;
}

key_totals& key_totals::operator-=(const key_totals& less) {
  count -= less.count;
  weight -= less.weight;
  owned -= less.owned;
  hash -= less.hash;
  return *this;
}

void reclaimer::add(key_node_ptr unused) {
  if (unused.use_count() == 1)
    unused_.push_back(std::move(unused));
}

void reclaimer::free_one() {
  auto node = std::move(unused_.back());
  unused_.pop_back();
  for (auto& each : node->branches)
    add(std::move(each.child));
}

key_tree& key_tree::operator=(key_tree other) noexcept {
  std::swap(root_, other.root_);
  std::swap(unused_, other.unused_);
  return *this;
}

key_tree::~key_tree() {
  if (unused_ && root_ && !root_->is_leaf())
    unused_->add(std::move(root_));
}

record_ptr key_tree::find(std::string_view key) const {
  const auto* node = root_.get();
  if (node == nullptr)
    return nullptr;
  while (!node->is_leaf())
    node = node->branches[node->branch_for(key)].child.get();
  auto at = node->record_for(key);
  return at < node->records.size() && node->records[at]->key() == key
           ? node->records[at]
           : nullptr;
}

record_ptr key_tree::first(const key_range& range) const {
  record_ptr found;
  visit(range, [&found](const record_ptr& each) {
    found = each;
    return false;
  });
  return found;
}

bool key_tree::visit(const key_range& range, const visitor& each) const {
  return empty() || visit_below(*root_, range, each);
}

key_totals key_tree::totals() const {
  return empty() ? key_totals{} : root_->totals;
}

key_totals key_tree::totals(const key_range& range) const {
  return empty() ? key_totals{} : totals_below(*root_, range);
}

record_ptr key_tree::put(record_ptr next) {
  if (empty())
    root_ = std::make_shared<key_node>();
  auto before = put_below(root_, std::move(next));
  if (root_->size() == max_node_size) {
    auto top = std::make_shared<key_node>();
    top->totals = root_->totals;
    auto upper = split(*root_);
    top->branches = {{{}, std::move(root_)}, std::move(upper)};
    root_ = std::move(top);
  }
  return before;
}

key_totals key_tree::erase(const key_range& range) {
  if (empty() || range.ends_before(range.from))
    return {};
  auto erased = erase_below(root_, range, unused_.get());
  while (root_->branches.size() == 1)
    root_ = key_node_ptr{root_->branches.front().child};
  if (root_->size() == 0)
    root_ = nullptr;
  return erased;
}

} // namespace althing::detail
