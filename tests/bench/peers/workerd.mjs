// The counter as a Durable Object, at POST /counter/ID/add. Its output gate
// holds each reply until the write is stored.
export class Counter {
  constructor(state) {
    this.stored = state.storage.kv;
  }

  fetch() {
    const value = (this.stored.get("value") || 0) + 1;
    this.stored.put("value", value);
    return new Response(`${value}`);
  }
}

export default {
  fetch: (request, { COUNTERS }) =>
    COUNTERS.getByName(request.url.split("/")[4]).fetch(request.url),
};
