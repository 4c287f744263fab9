// The plugins' own connection code, with a payload on each line of stdin and a reply on each of stdout.

import { createInterface } from "node:readline";
import { Link, PASS } from "./plugins/link.js";

const link = new Link("pi", process.cwd());
let aborting = new AbortController();
for await (const line of createInterface({ input: process.stdin })) {
  if (line === "cancel") {
    aborting.abort();
    aborting = new AbortController();
    continue;
  }
  link
    .ask(JSON.parse(line), { signal: aborting.signal })
    .catch((error) => ({ ...PASS, notices: [error.message] }))
    .then((reply) => console.log(JSON.stringify(reply ?? PASS)));
}
process.exit(0);
