// A waiting Node for `spawn` and `execFile`. Its process and its pipes take the place of the new ones that
// `child_process` has made, and Node does all the rest as usual.

"use strict";

const { writeFileSync } = require("fs");
const { binding } = /** @type {any} */ (process);
const { Process } = binding("process_wrap");
const { Pipe, constants } = binding("pipe_wrap");

/** @type {import("./index.cjs").Boot} */
exports.boot = ({ file, args, cwd, detached, stdio: types }, env) => {
  const newPipe = () => new Pipe(constants.SOCKET);
  const stdio = [...types, "pipe"].map((type, fd) => ({ type, fd, handle: type === "pipe" && newPipe() }));
  const envPairs = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const waiting = new Process();
  waiting.onexit = () => {};
  if (waiting.spawn({ file, args, cwd, detached, envPairs, stdio })) return undefined;
  waiting.unref();

  return (options, native) => {
    const gate = stdio[3].handle;
    try {
      gate.setBlocking(true);
      writeFileSync(gate.fd, JSON.stringify(options.envPairs));
    } catch {
      return undefined;
    } finally {
      gate.close();
    }
    for (const [fd, stream] of options.stdio.entries()) {
      stream.handle?.close();
      if (stream.handle) stream.handle = stdio[fd].handle;
    }
    native.pid = waiting.pid;
    for (const name of ["kill", "ref", "unref", "close"]) native[name] = waiting[name].bind(waiting);
    waiting.onexit = native.onexit;
    waiting.ref();
    return 0;
  };
};
