// The counter as a virtual object of Restate, served on loopback.
import http2 from "node:http2";
import { createEndpointHandler, object } from "@restatedev/restate-sdk";

// The SDK needs it, and Node has it only from version 22 on.
Promise.withResolvers = () => {
  const made = {};
  made.promise = new Promise((resolve, reject) => {
    Object.assign(made, { resolve, reject });
  });
  return made;
};

async function add(context) {
  const value = ((await context.get("value")) || 0) + 1;
  context.set("value", value);
  return value;
}

const services = [object({ name: "counter", handlers: { add } })];
http2.createServer(createEndpointHandler({ services })).listen(9080, "127.0.0.1");
