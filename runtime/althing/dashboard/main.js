// Puts the sections together, and starts them.

import {contactTask} from "./contact.js";
import {copyAsStored} from "./dom.js";
import {entityTasks} from "./entities.js";
import {jobTasks} from "./jobs.js";
import {keyTask} from "./keys.js";
import {lockTask} from "./locks.js";
import {memberTask} from "./members.js";
import {plotTask} from "./plots.js";
import {Poller} from "./poller.js";

/** @type {View} */
const view = {status: null, voters: [], members: null,
              areMembersConfirmed: false, samples: new Map()};
const poller = new Poller(view);
const hurry = poller.hurry.bind(poller);

document.addEventListener("copy", copyAsStored);

poller.run(contactTask(view), [
  plotTask(view),
  memberTask(view),
  lockTask(hurry),
  keyTask(hurry),
  ...entityTasks(view, hurry),
  ...jobTasks(hurry),
]);
