"""The dashboard, in a real browser against real nodes."""

import re
from urllib.parse import quote

from browser import ENTER, Browser
from harness import MIB, STEADY, ClusterTest, wait_until

JOB = "acme/web/echo"
MARKUP = "<img src=x onerror=window.ran=1>"
SCRIPT = "</pre><script>window.ran=1</script>"
REVERSE = "\u202e"

# Counts the page's requests from now on.
SPY = """
    const send = window.fetch;
    let unanswered = 0;
    window.spied = {sent: 0, overlapping: 0, hidden: 0};
    window.fetch = (...given) => {
      spied.sent += 1;
      spied.overlapping += unanswered++;
      spied.hidden += document.hidden;
      return send(...given).finally(() => unanswered--);
    };"""

# One for all the tests, as it is slow to start.
browser = None


def setUpModule():
    global browser
    browser = Browser()


def tearDownModule():
    browser.close()


class Assets(ClusterTest):
    def setUp(self):
        self.node, = self.cluster.start_voters(1)

    def test_the_page_comes_with_a_strict_policy(self):
        page = self.node.request("GET", "/").ok()
        self.assertEqual(page.headers["Content-Type"],
                         "text/html; charset=utf-8")
        policy = page.headers["Content-Security-Policy"]
        self.assertIn("default-src 'none'", policy)
        self.assertIn("frame-ancestors 'none'", policy)
        self.assertNotRegex(policy, r"unsafe|\*|http|data:")

    def test_other_routes_stay_unknown(self):
        for path in ("//", "/nothing", "/main.js", "/dashboard", "/dashboard/",
                     "/dashboard/index.html", "/dashboard/tsconfig.json",
                     "/dashboard/main.js/", "/dashboard/../main.js",
                     "/dashboardmain.js"):
            with self.subTest(path):
                self.assert_error(self.node.request("GET", path), "not_found")
        self.assertEqual(self.node.request("POST", "/").status, 405)


class PageTest(ClusterTest):
    """Every test also checks the page's requests and its console."""

    # Chromium itself logs each request that fails.
    allows_failed_requests = False

    def setUp(self):
        browser.emulate(1440, 1000)
        self.addCleanup(browser.reset)

    def open(self, node, fragment=""):
        scheme = "https" if self.cluster.authority else "http"
        self.origin = f"{scheme}://{node.http_address}/"
        browser.reset()
        browser.visit(self.origin + fragment)
        self.see("#contact", "Live")

    def tearDown(self):
        requests = browser.requests()
        self.assertIn(("GET", self.origin), requests)
        self.assertEqual(
            [(method, url) for method, url in requests
             if method != "GET" or not url.startswith(self.origin)], [])
        self.assertEqual(
            [x for x in browser.console() if not (
                self.allows_failed_requests and "Failed to load resource" in x
            )], [])

    def see(self, selector, *patterns):
        """Waits until the elements match the patterns, one for one."""
        seen = []

        def probe():
            seen[:] = browser.texts(selector)
            return len(seen) == len(patterns) and all(
                map(re.fullmatch, patterns, seen))

        try:
            wait_until("it matches", probe)
        except AssertionError:
            notes = [x for x in browser.texts("#contact, .note") if x]
            self.fail(f"{selector} shows {seen}, not {list(patterns)}. "
                      f"The page notes {notes}")

    def see_text(self, selector, *texts):
        self.see(selector, *map(re.escape, texts))


class OneNode(PageTest):
    def setUp(self):
        super().setUp()
        self.node, = self.cluster.start_voters(1, *STEADY)

    def test_keys_are_browsed_and_follow_changes(self):
        self.node.put("/app/mode", "blue")
        self.open(self.node)
        self.see("#key-list a", "app")
        browser.click("#key-list a")
        self.see("#key-list a", "mode")
        browser.type("#key-list a", ENTER)
        self.see("#key-entry pre", "blue")
        revision = self.node.put("/app/mode", "green")
        self.node.put("/app/raw", b"\xff\x00A")
        self.see("#key-entry pre", "green")
        self.see("#key-entry .muted", f"5 B · revision {revision} · persistent")
        self.see("#key-list a", "mode", "raw")
        self.assertEqual(browser.run("return document.activeElement.innerText"),
                         "mode")
        browser.click("#key-entry [value=Hex]")
        self.see("#key-entry pre", "0000 67 72 65 65 6e green")
        browser.click("#key-entry [value=Text]")
        browser.click("#key-list li:last-child a")
        self.see_text("#key-entry pre", "0000 ff 00 41 ..A")
        self.node.delete("/app/raw")
        self.see_text("#key-entry", "/app/raw does not exist.")

    def test_reserved_keys_show_only_when_named(self):
        self.open(self.node)
        self.see_text("#key-list", "There are no keys here.")
        browser.fill("#key-input", "/_althing/members")
        self.see("#key-list a", "n1")

    def test_many_keys_are_paged_and_a_large_value_is_cut(self):
        names = [f"k{number:02}" for number in range(70)]
        self.node.call("POST", "/v1/txn", {"then": [
            {"op": "put", "key": f"/many/{x}", "value": ""} for x in names]})
        self.node.put("/large", b"v" * MIB)
        self.open(self.node, "#/many")
        self.see("#key-list a", *names[:30])
        for button, first in (2, 30), (2, 60), (1, 30):
            browser.click(f"#key-pager button:nth-child({button})")
            self.see("#key-list a", *names[first:first + 30])
        browser.fill("#key-pager input", "k65")
        self.see("#key-list a", *names[65:])
        browser.fill("#key-input", "/large")
        self.see("#key-entry pre", "v{65536}")
        self.see("#key-entry pre + p",
                 "The first 64 KiB of 1 MiB. Download all of it")
        self.assertEqual(browser.run(
            "return fetch(document.querySelector('#key-entry a').href)"
            ".then((x) => x.text()).then((x) => x.length)"), MIB)

    def put_many(self, *keys):
        self.node.call("POST", "/v1/txn", {"then": [
            {"op": "put", "key": x, "value": "here"} for x in keys]})

    def test_a_link_to_a_key_in_a_large_folder_shows_its_value(self):
        self.put_many(*(f"/many/k{number:02}" for number in range(99)))
        self.node.put_job(JOB, instances=10)
        browser.emulate(390, 800)
        self.open(self.node, "#/many/k65")
        self.see("#key-list [aria-current]", "k65")
        self.see("#instance-list tbody tr", *[".*"] * 10)
        wait_until("it shows", lambda: browser.is_in_view("#key-entry pre"))
        browser.run("scrollTo(0, 0)")
        browser.click("#key-list li:nth-child(2) a")
        self.see("#key-entry h3", "/many/k66")
        wait_until("it shows", lambda: browser.is_in_view("#key-entry pre"))

    def test_back_returns_to_the_same_page_of_a_folder(self):
        self.put_many(*(f"/many/k{number:02}/x" for number in range(70)))
        self.open(self.node, "#/many")
        self.see("#key-list li:first-child", "k00")
        browser.fill("#key-pager input", "k68")
        self.see("#key-list a", "k68", "k69")
        browser.type("#key-list li:last-child a", ENTER)
        self.see("#key-list a", "x")
        self.see("#key-list :focus", "x")
        browser.back()
        self.see("#key-list a", "k68", "k69")

    def test_a_copy_of_a_value_is_the_stored_text(self):
        value = '{\r\n\t"a": "\u200b\r"\r\n}'
        self.node.put("/json", value)
        self.open(self.node, "#/json")
        self.see("#key-entry .escape", r"U\+200B", r"U\+000D")
        self.assertEqual(browser.run("""
            getSelection().selectAllChildren(document.querySelector("pre"));
            const clipboardData = new DataTransfer();
            document.dispatchEvent(new ClipboardEvent("copy", {clipboardData}));
            return clipboardData.getData("text/plain")"""), value)

    def test_a_job_is_found_by_its_short_name_and_stays_chosen(self):
        for number in range(300):
            self.node.put_job(f"default/default/job-{number}", stopped=True)
        self.node.put_job("zoo/pen/keeper", stopped=True)
        self.open(self.node)
        self.see("#job-list button", *[".*"] * 10)
        for name, path in (("keeper", "zoo/pen/keeper"),
                           ("job-217", "default/default/job-217")):
            browser.fill("#job-pager input", name)
            self.see("#job-list .chosen button, #job-title code", path, path)
        browser.reload()
        self.see("#job-list .chosen button, #job-title code", path, path)
        browser.fill("#job-pager input", "")
        self.node.put_job("a/a/a", stopped=True)
        self.see("#job-list tr:first-child button", "a/a/a")
        self.see("#job-title code", path)

    def test_all_waiters_of_a_lock_can_be_seen(self):
        self.node.acquire("db", self.node.open_session())
        names = [f"w{number}" for number in range(8)]
        for name in names:
            self.node.queue("db", self.node.open_session(), name)
        self.open(self.node)
        self.see("#lock-list button", "Show all 8")
        browser.click("#lock-list button")
        self.see("#lock-list td:last-child code", *names)

    def test_locks_show_their_holders_and_waiters(self):
        self.open(self.node)
        self.see("#lock-list", "No lock is held.")
        first, second = self.node.open_session(), self.node.open_session()
        token = self.node.acquire("db", first, holder="ann", value="here")
        waiting = self.node.queue("db", second, "bob")
        self.see("#lock-list td", "db",
                 f"ann token {token} · session {first.id} here",
                 f"bob session {second.id}")
        self.node.release("db", first)
        token = waiting.response().ok().json["token"]
        self.see("#lock-list td", "db", f"bob token {token} .*", "none")

    def test_jobs_show_their_placement_and_totals(self):
        self.open(self.node)
        self.see("#job-list", "There are no jobs.")
        self.node.put_job(JOB, instances=2)
        self.node.put_job("acme/web/gpu", labels={"gpu": "yes"})
        instances = self.node.wait_for_instances(JOB, 2)
        self.see("#job-list tbody tr", f"{JOB} running 2 of 2 echo 1",
                 "acme/web/gpu pending no live member .* 0 of 1 echo 1 gpu=yes")
        self.see("#instance-list tbody tr", *(
            f"{x['index']} n1 running 0 {x['token']}" for x in instances))
        self.see("#member-list td:nth-child(5)", "2")
        for _ in range(3):
            self.node.call_job(JOB, "ab").ok()
        self.see("#job-totals tbody tr", "echo.bytes 6 .*", "echo.calls 3 .*")
        browser.click("#job-list [value='acme/web/gpu']")
        self.see("#instance-list tbody tr", "0 – pending no live member .*")

    def test_a_huge_job_is_fetched_on_demand_and_drawn_by_the_page(self):
        self.node.put_job(JOB, instances=10_000, labels={"no": "where"})
        self.open(self.node)
        self.see("#job-list tbody tr", ".* 0 of 10,000 .*")
        self.see("#job:not([hidden])")
        browser.click("#job-list button")
        self.see("#job-placement", "not placed × 10,000")
        browser.click("#instance-pager button:nth-child(2)")
        self.see("#instance-list td:first-child", *map(str, range(10, 20)))

    def test_the_plots_follow_the_load(self):
        def plots_writes():
            self.node.put("/load")
            legend = "\n".join(browser.texts(".legend li"))
            return all(re.search(rf"^{name} [\d.]*[1-9]", legend, re.M)
                       for name in ("revisions", "writes", "write p99",
                                    "sync p99", "commit p99 .*"))

        self.open(self.node)
        wait_until("the plots show writes", plots_writes)
        self.see("figure:first-child .legend", "revisions 0/s")
        self.assertRegex(browser.run(
            "return document.querySelector('.chart .series-0')"
            ".getAttribute('d')"), r"\AM[\d.,]+h0L[\d.,LMh]+\Z")

    def test_quantiles_are_of_what_was_counted_between_two_readings(self):
        def reading(*counts):
            return "".join(f'althing_x_bucket{{le="{bound}"}} {count}\n'
                           for bound, count in zip((1, 3, "+Inf"), counts))

        self.open(self.node)
        self.assertEqual(browser.run("""
            return import("./dashboard/samples.js").then((x) => {
              const [old, now] = Array.from(arguments, x.parseSamples);
              return [[old, now, 0.25], [old, now, 0.7], [old, now, 0.99],
                      [now, now, 0.5], [now, old, 0.5]].map(
                ([a, b, share]) => String(x.quantile(a, b, "x_bucket", share)));
            })""", reading(90, 90, 90), reading(95, 99, 100)),
            ["0.5", "2", "3", "NaN", "NaN"])

    def test_hostile_text_is_shown_and_runs_nothing(self):
        hostile, shown = f"{MARKUP}{REVERSE}?#%", f"{MARKUP}U+202E?#%"
        value = f"{SCRIPT}\x1b[2J\x00\u2066"
        value_shown = f"{SCRIPT}U+001B[2JU+0000U+2066"
        self.cluster.start_worker("w1", "--label", f"a={hostile}", *STEADY)
        self.node.put(f"/{quote(hostile)}", value)
        self.node.acquire(quote(hostile), self.node.open_session(),
                          holder=hostile, value=value)
        self.node.put_job(JOB, labels={"b": hostile}, config=value)
        self.open(self.node)
        self.see_text("#member-list .chips li", f"a={shown}")
        self.see_text("#lock-list code", shown, shown, value_shown)
        self.see_text("#job-list .chips li", f"b={shown}")
        self.see("#instance-list code", f"no live .* b={re.escape(shown)}")
        browser.click("#job-config summary")
        self.see_text("#job-config pre", value_shown)
        self.node.put_job(JOB, 2, config={SCRIPT: REVERSE})
        self.see_text("#job-config pre", f'{{ "{SCRIPT}": "U+202E" }}')
        self.see_text("#key-list a", shown)
        browser.click("#key-list a")
        self.see_text("#key-entry h3", f"/{shown}")
        self.see_text("#key-entry pre", value_shown)
        self.see("main :is(img, script)")
        self.assertIsNone(browser.run("return window.ran"))
        self.assertNotRegex(browser.run("return document.body.textContent"),
                            f"[\x00\x1b\u2066{REVERSE}]")

    def test_a_link_cannot_steer_the_page_to_another_route(self):
        self.allows_failed_requests = True
        self.open(self.node, "#/../status")
        self.see("#keys .note", r"Not updated: .* '\.\.' segment")
        browser.fill("#key-input", "/")
        self.see("#keys .note", "")

    def test_lost_contact_shows_and_clears(self):
        self.allows_failed_requests = True
        self.open(self.node)
        for lose, regain, key in ((self.node.kill, self.node.start, "a"),
                                  (self.node.freeze, self.node.thaw, "b")):
            lose()
            self.see("#banner", "Lost contact. .* What you see is from .*")
            self.see("#contact", "Lost contact")
            regain()
            self.node.put(f"/{key}")
            self.see("#key-list li:last-child", key)
            self.see("#contact, #banner", "Live", "")
            self.see(".failed, .lost")

    def test_one_silent_request_is_enough_to_show_lost_contact(self):
        self.open(self.node)
        browser.run("""
            const send = window.fetch;
            window.silent = 0;
            window.fetch = (url, {signal}) =>
              !window.silent && url.startsWith("v1/status") ? send(url)
                : new Promise((_, fail) => {
                    window.silent += 1;
                    signal.onabort = fail;
                  });""")
        wait_until("another is sent", lambda: browser.run("return silent > 1"))
        self.assertRegex(browser.run("return document.title"), "^Lost contact")

    def test_requests_never_overlap(self):
        self.node.put_job(JOB)
        self.open(self.node)
        browser.run(SPY)
        for key in "abc":
            browser.fill("#key-input", key)
        self.see("#key-entry", "/c does not exist.")
        wait_until("the page has polled",
                   lambda: browser.run("return spied.sent") > 20)
        self.assertEqual(browser.run("return spied.overlapping"), 0)

    def test_a_hidden_page_does_not_poll(self):
        self.open(self.node)
        browser.run(SPY)
        self.addCleanup(browser.set_minimized, False)
        browser.set_minimized(True)
        wait_until("it is hidden",
                   lambda: browser.run("return document.hidden"))
        self.node.put("/later")
        # Timers fire in order, so every poll has come due before this one.
        browser.run("return new Promise((x) => setTimeout(x, 2500))")
        browser.set_minimized(False)
        self.see("#key-list a", "later")
        self.assertEqual(browser.run("return spied.hidden"), 0)

    def test_a_narrow_page_does_not_scroll_sideways(self):
        self.node.put("/" + "k" * 1000, "v" * 1000)
        self.node.put_job(JOB)
        self.node.acquire("l" * 200, self.node.open_session(), holder="h" * 200)
        browser.emulate(360, 800, "dark")
        self.open(self.node, "#/" + "k" * 1000)
        self.see("#key-entry pre", "v+")
        self.see("#instance-list tbody tr", "0 n1 running .*")
        self.see("#lock-list tbody tr", "l+ h+ .*")
        self.assertEqual(browser.run(
            "return Array.from(document.querySelectorAll('html, .data, td'))"
            ".filter((x) => x.scrollWidth > x.clientWidth)"
            ".map((x) => x.id || x.outerHTML)"), [])
        # Each cell leaves the same room for its heading.
        self.assertEqual(len(set(browser.run(
            "return Array.from(document.querySelectorAll('td'),"
            " (x) => getComputedStyle(x).paddingLeft)"))), 1)


class EveryJournal(PageTest):
    allows_failed_requests = True

    def test_entities_show_their_shards_rates_state_and_parked_messages(self):
        self.cluster.start_voters(2, "--demo")
        bare = self.cluster.start_worker("w1")
        counters = "/v1/entities/counter"
        bare.call("POST", f"{counters}/a%2Fb/Add", {"amount": 7})
        bare.call("POST", f"{counters}/a%2Fb/AddLater",
                  {"amount": 1, "delay_ms": 3_600_000})
        bare.call("PUT", f"{counters}/{quote(MARKUP)}", {
            "state": {}, "timers": [{"name": "t", "due_us": 1,
                                     "message": "old.Gone",
                                     "body_base64": ""}]})
        self.open(bare)
        self.see("#type-list tbody tr", "counter 2 . 1 0 1 .* B")
        self.see("#type-shards li", "n1 × 64", "n2 × 64")
        self.see("#parked-list tbody tr",
                 f".* counter/{re.escape(MARKUP)} from a timer old.Gone "
                 "n. has no handler for old.Gone")
        browser.click("#id-list [value='a/b']")
        for reloads in False, True:
            if reloads:
                browser.reload()
            self.see_text("#entity-state pre", '{ "value": "7" }')
            self.see("#timer-list tbody tr",
                     '.* althing.demo.Add {"amount":"1"}')
        browser.fill("#id-form input", "nobody")
        self.see_text("#entity-state", "Nothing is stored of nobody.")

        def shows_a_rate():
            bare.call("POST", f"{counters}/c/Add")
            return re.fullmatch(r"althing.turns [\d,]+ [\d.]*[1-9].*/s",
                                "".join(browser.texts("#type-totals tbody tr")))

        wait_until("the turns have a rate", shows_a_rate)
        self.assertIsNone(browser.run("return window.ran"))

    def test_an_instance_that_crashes_shows_its_exception(self):
        node, = self.cluster.start_voters(1)
        self.cluster.spawn("e1", str(self.cluster.reserve_ports(3)),
                           node.address, "worker", program="embedded_host",
                           stdin=None)
        node.put_job(JOB, type="clerk")
        node.wait_for_instances(JOB)
        self.open(node)
        node.call_job(JOB, "throw")
        self.see("#instance-list tbody tr",
                 r"0 e1 running .*out of ink.* 1 \d+")


class OverTls(PageTest):
    def test_a_browser_with_a_clients_certificate_sees_everything(self):
        global browser
        authority = self.cluster.use_tls()
        node, = self.cluster.start_voters(1, "--demo", *STEADY)
        node.put("/a", "1")
        node.call("POST", "/v1/entities/counter/ada/Add", {"amount": 2})
        plain, browser = browser, Browser(authority.issue("client", "app"))
        self.addCleanup(globals().update, browser=plain)
        self.addCleanup(browser.close)
        self.open(node, "#/a?type=counter&id=ada")
        self.see("#key-entry pre", "1")
        self.see_text("#entity-state pre", '{ "value": "2" }')
        self.see("#member-list tbody tr", "n1 leader up .*")
        self.see(".failed")


class WithRights(PageTest):
    allows_failed_requests = True

    def test_a_browser_sees_what_its_certificate_may_read(self):
        global browser
        authority = self.cluster.use_tls()
        node, = self.cluster.start_voters(1, *STEADY)
        for name in "own", "other":
            node.put(f"/a/{name}", f"the {name} value")
        node.call("PUT", "/v1/rights/app", {"grants": [
            {"on": "keys", "prefix": "/a/own", "may": "read"}]})
        node.call("PUT", "/v1/rights", {"enforced": True})
        plain, browser = browser, Browser(authority.issue("client", "app"))
        self.addCleanup(globals().update, browser=plain)
        self.addCleanup(browser.close)
        self.open(node, "#/a/own")
        self.see("#key-entry pre", "the own value")
        self.see("#key-list a", "own")
        self.see("#member-list tbody tr", "n1 leader up .*")
        self.see(".failed")


class SeveralNodes(PageTest):
    allows_failed_requests = True

    def see_leader(self):
        wait_until("the page names the leader", lambda: [
            x.split()[0] for x in browser.texts("#member-list tbody tr")
            if " leader up 0 " in x] == [self.cluster.leader().name])

    def test_a_worker_shows_the_members_and_follows_the_leader(self):
        voters = self.cluster.start_voters(3, *STEADY)
        worker = self.cluster.start_worker("w1", "--label", "zone=b", *STEADY)
        worker.put("/a")
        self.open(worker)
        self.see("#identity", "Seen from w1, a worker of cluster "
                 + worker.status()["cluster"])
        self.see("#member-list tbody tr",
                 *(f"{x.name} (leader|voter) up 0 0 {x.address}"
                   for x in voters),
                 f"w1 worker up – 0 {worker.address} zone=b")
        self.see("#key-list a", "a")
        self.see("figure .empty", "A worker has no journal.")
        self.see("#problems li")
        self.see_leader()
        lost = self.cluster.leader()
        lost.kill()
        self.see("#problems li", f"{lost.name} does not answer .*",
                 "the cluster stops if one more voter fails")
        self.see("#member-list .bad", "unreachable")
        self.see_leader()

    def test_a_worker_without_a_leader_does_not_call_the_voters_up(self):
        voters = self.cluster.start_voters(3, *STEADY)
        self.open(self.cluster.start_worker("w1", *STEADY))
        self.see("#member-list td:nth-child(3)", *["up"] * 4)
        for node in voters[1:]:
            node.freeze()
        self.see("#member-list td:nth-child(3)",
                 *["unknown no leader confirms it"] * 3, "up")
        for node in voters[1:]:
            node.thaw()
        self.see("#member-list td:nth-child(3)", *["up"] * 4)

    def test_without_a_leader_the_page_says_so_and_reads_stale(self):
        survivor, *others = self.cluster.start_voters(3, *STEADY)
        revision = survivor.put("/kept", "value")
        survivor.acquire("db", survivor.open_session(), holder="ann")
        wait_until("n1 has applied it all", lambda: survivor.call(
            "GET", "/v1/locks", stale=True)["locks"])
        self.open(survivor)
        for node in others:
            node.kill()
        self.see("#banner", "No leader. n1 knows of no leader.*")
        self.see("#problems li:last-child", "there is no leader: .*")
        self.see(".card > .head > .note", *["Stale: .*"] * 5)
        self.see("#tiles > :nth-child(-n+2) strong", "none", "1")
        self.see("#lock-list code", "db", "ann")
        browser.click("#key-list a")
        self.see("#key-entry .muted", f"5 B · revision {revision} .*")
        self.cluster.start(*others)
        self.see("#contact, #banner", "Live", "")
        self.see(".card > .head > .note", *[""] * 5)
