// The ids of the chosen type, and one entity's state and timers.

import {NotFound, segment} from "./api.js";
import {choose, chosen} from "./choice.js";
import {byId, el, onChoice, onSubmit, show} from "./dom.js";
import {clipped, duration, time} from "./format.js";
import {Pager} from "./pager.js";
import {reveal} from "./reveal.js";
import {sectionTask} from "./section.js";
import {cell, choiceButton, code, empty, muted, table, valueBlock}
  from "./widgets.js";

const IDS = 12;
const TIMERS = 10;

/** @typedef {import("./api.js").Api} Api */

/** @param {Timer} timer */
function timerRow(timer) {
  return el("tr", {},
            cell(code(timer.name)),
            cell(time(timer.due_us), timer.period_us > 0
              && muted(`every ${duration(timer.period_us / 1e6)}`)),
            cell(code(timer.message), timer.body !== null
              && muted(code(clipped(JSON.stringify(timer.body), 200)))));
}

/**
 * @param {Entity} entity
 * @param {string} source
 */
function describe({id, shard, member, state, state_base64}, source) {
  const value = state === null ? {value_base64: state_base64}
                               : {value: JSON.stringify(state, null, 2)};
  return [
    el("div", {class: "head"}, el("h3", {}, code(id))),
    el("div", {class: "padded"}, muted(`shard ${shard} · on ${member}`),
       ...valueBlock(value, false, source)),
  ];
}

export class EntityBrowser {
  /** @param {import("./poller.js").Hurry} hurry */
  constructor(hurry) {
    this.hurry = hurry;
    this.type = "";
    this.id = "";
    /** The chosen entity has not been drawn yet. */
    this.isNew = false;
    /** @type {Timer[]} */
    this.timers = [];
    this.pager = new Pager("id-pager", "ids", () => hurry(this.task), false);
    this.timerPager = new Pager("timer-pager", "timers",
                                () => this.drawTimers(), false);
    this.task = sectionTask("ids", 2000, (api) => this.refresh(api));
    const open = (/** @type {string} */ id) => choose({type: this.type, id});
    onChoice(byId("id-list"), open);
    onSubmit("id-form", open);
  }

  /** @param {EntityType | undefined} type */
  choose(type) {
    // Only a host can show an entity.
    const name = type && type.store !== "none" && type.hosts.length > 0
      ? type.name : "";
    const id = name === chosen("type") ? chosen("id") : "";
    if (name === this.type && id === this.id)
      return;
    if (name !== this.type) {
      this.pager.reset();
      show(byId("id-list"));
    }
    [this.type, this.id, this.isNew, this.timers] = [name, id, true, []];
    byId("ids").hidden = !name;
    show(byId("entity-state"));
    this.drawTimers();
    this.hurry(this.task);
  }

  drawTimers() {
    const rows = this.timerPager.cut(this.timers, TIMERS).map(timerRow);
    show(byId("timer-list"),
         rows.length > 0 && table(["Timer", "Due", "Message"], rows));
  }

  /** @param {Api} api */
  async refreshEntity(api) {
    const {type, id} = this;
    const path = `v1/entities/${segment(type)}/${segment(id)}`;
    /** @type {Entity | null} */
    const entity = await api.get(path).catch((failure) => {
      if (failure instanceof NotFound)
        return null;
      throw failure;
    });
    if (type !== this.type || id !== this.id)
      return;
    show(byId("entity-state"), ...entity
      ? describe(entity, path) : [empty(`Nothing is stored of ${id}.`)]);
    this.timers = entity ? entity.timers : [];
    this.timers.sort((x, y) => x.due_us - y.due_us);
    this.drawTimers();
    if (this.isNew)
      reveal(byId("entity-state"));
    this.isNew = false;
  }

  /** @param {Api} api */
  async refresh(api) {
    const {type} = this;
    if (!type)
      return;
    if (!api.hasLeader)
      throw new Error("entities need a leader");
    const ids = await this.pager.load(async (after) => {
      const page = await api.get(`v1/entity-ids/${segment(type)}`,
                                 {after, limit: IDS});
      return {items: /** @type {string[]} */ (page.ids), more: page.more};
    }, String);
    if (ids && type === this.type)
      show(byId("id-list"), ids.length === 0 ? empty("None is stored.") : el(
        "ul", {class: "chips padded"},
        ...ids.map((x) => el("li", {}, choiceButton(x, x === this.id)))));
    if (this.id)
      await this.refreshEntity(api);
  }
}
