using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  sockets = [
    (name = "http", address = "127.0.0.1:9400", http = (), service = "main")],
  services = [
    (name = "disk", disk = (writable = true)),
    (name = "internet", network = (allow = [])),
    (name = "main", worker = (
      compatibilityDate = "2026-11-01",
      modules = [(name = "main.mjs", esModule = embed "workerd.mjs")],
      bindings = [(name = "COUNTERS", durableObjectNamespace = "Counter")],
      durableObjectStorage = (localDisk = "disk"),
      durableObjectNamespaces = [
        (className = "Counter", uniqueKey = "counters", enableSql = true)]))]);
