"""Faults for a cluster behind a relay, drawn from a seed."""

import random
from collections import Counter
from typing import Callable, Sequence

from .etcd import Etcd, Member
from .node import Node
from .relay import ANYONE, Relay

KINDS = ("kill", "kill all voters", "freeze", "isolate", "cut a link",
         "cut one way", "reset", "cut off a client")
ETCD_KINDS = ("kill an etcd member", "freeze an etcd member", "kill etcd",
              "compact etcd")


class Faults:
    """Deals the kinds like cards, so each is used before any is used again.

    The seed fixes the kinds, the roles that they strike, and the times. Which
    node leads, and so the course of a run, is up to the machine.
    """

    def __init__(self, seed: int, relay: Relay, voters: Sequence[Node],
                 workers: Sequence[Node], clients: Sequence[str],
                 etcd: Etcd | None = None) -> None:
        self.kinds = KINDS + (ETCD_KINDS if etcd else ())
        self.counts: Counter[str] = Counter()
        self._random = random.Random(seed)
        self._relay = relay
        self._voters = list(voters)
        self._workers = list(workers)
        self._clients = list(clients)
        self._deck: list[str] = []
        self._etcd = etcd
        self._killed: set[Node | Member] = set()

    def plan(self) -> list[tuple[str, float]]:
        """One to three faults that pile up, with the seconds after each."""
        steps = []
        for _ in range(self._random.choice([1, 1, 2, 2, 3])):
            self._deck = self._deck or self._random.sample(self.kinds,
                                                           len(self.kinds))
            # A long one outlasts members' sessions and silent connections.
            longest = 7 if self._random.random() < 0.1 else 1.8
            steps.append((self._deck.pop(),
                          self._random.uniform(longest / 6, longest)))
        return steps

    def inflict(self, kind: str, leader: Node) -> str:
        """Returns what it did. A kind strikes the leader first, and often."""
        if self._etcd and kind in ETCD_KINDS:
            return f"{kind}: {self._strike_etcd(kind, self._etcd)}"
        others = [x for x in self._voters if x is not leader] + self._workers
        self._random.shuffle(others)
        strikes_leader = self._random.random() < 0.5 or not self.counts[kind]
        victim, peer = ((leader, others[0]) if strikes_leader
                        else (others[0], leader))
        self.counts[kind] += 1
        actions: dict[str, Callable[[Node, Node], str]] = {
            "kill": lambda x, _: self._kill(x),
            "kill all voters": lambda *_: self._kill(*self._voters),
            "freeze": self._freeze, "isolate": self._isolate,
            "cut a link": self._cut_link, "cut one way": self._cut_one_way,
            "reset": self._reset, "cut off a client": self._cut_off_client}
        return f"{kind}: {actions[kind](victim, peer)}"

    def heal(self) -> None:
        """Ends all faults, and does not wait for the nodes."""
        self._relay.heal()
        nodes: list[Node | Member] = [*self._voters, *self._workers]
        for node in nodes + [*(self._etcd.members if self._etcd else [])]:
            if node in self._killed:
                node.launch()
            elif node.is_frozen:
                node.thaw()
        self._killed.clear()

    def _strike_etcd(self, kind: str, etcd: Etcd) -> str:
        if kind == "compact etcd":
            is_done = etcd.compact()
            self.counts[kind] += is_done
            return "done" if is_done else "it does not answer"
        self.counts[kind] += 1
        if kind == "kill etcd":
            return self._kill(*etcd.members)
        victim = self._random.choice(etcd.members)
        if self._random.random() < 0.5 or self.counts[kind] == 1:
            victim = etcd.leader() or victim
        if kind == "kill an etcd member":
            return self._kill(victim)
        victim.freeze()
        return victim.name

    def _kill(self, *nodes: Node | Member) -> str:
        for node in nodes:
            if node not in self._killed and node.process.status is not None:
                raise AssertionError(f"{node} has ended by itself")
            node.kill()
            self._killed.add(node)
        return ", ".join(x.name for x in nodes)

    def _freeze(self, victim: Node, _: Node) -> str:
        victim.freeze()
        return victim.name

    def _isolate(self, victim: Node, _: Node) -> str:
        """Its clients still reach it, and might be told of the past."""
        for other in self._voters + self._workers:
            self._relay.cut(victim.name, other.name)
        return victim.name

    def _cut_link(self, victim: Node, peer: Node) -> str:
        self._relay.cut(victim.name, peer.name)
        return f"{victim} and {peer}"

    def _cut_one_way(self, victim: Node, peer: Node) -> str:
        ends = [victim.name, self._random.choice([peer.name, ANYONE, ANYONE])]
        self._random.shuffle(ends)
        self._relay.cut_one_way(*ends)
        return " to ".join(ends)

    def _reset(self, victim: Node, peer: Node) -> str:
        other = self._random.choice([peer.name, ANYONE])
        self._relay.reset(victim.name, other)
        return f"{victim} and {other}"

    def _cut_off_client(self, *_: Node) -> str:
        client = self._random.choice(self._clients)
        if self._random.random() < 0.5:
            self._relay.cut(client)
            return client
        self._relay.cut_one_way(ANYONE, client)
        return f"{client}, which is still heard"
