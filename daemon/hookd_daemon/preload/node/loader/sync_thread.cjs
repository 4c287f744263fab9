// The thread that sync.cjs starts. It does what `spawnSync` would, with a process that has been started already.

"use strict";

const { spawn } = require("child_process");
const { errno } = require("os").constants;
const { command, env, port, state, READY, DONE } = require("worker_threads").workerData;

process.on("exit", () => announce(DONE));

const [argv0, ...args] = command.args;
const { file, cwd, detached } = command;
const child = spawn(file, args, { argv0, env, cwd, detached, stdio: [...command.stdio, "pipe"] });
const gate = /** @type {import("net").Socket} */ (child.stdio[3]);
let hasEnded = false;
for (const event of ["error", "exit"]) child.on(event, () => (hasEnded = true));
gate?.on("error", () => {});
port.once("message", (/** @type {any} */ call) => (hasEnded ? reply(undefined) : run(call)));
announce(READY);

/** @param {{envPairs: string[], input?: Uint8Array, timeout?: number, maxBuffer?: number, killSignal?: number}} call */
function run({ envPairs, input, timeout, maxBuffer, killSignal }) {
  /** @type {{error?: number}} */
  const failure = {};
  const streams = [child.stdin, child.stdout, child.stderr];
  /** @type {(Buffer[] | null)[]} */
  const chunks = [null, child.stdout && [], child.stderr && []];
  let size = 0;

  /** @param {number} error */
  function kill(error) {
    failure.error ??= -error;
    child.kill(killSignal);
    for (const stream of streams) stream?.destroy();
  }

  for (const number of [1, 2]) {
    streams[number]?.on("data", (/** @type {Buffer} */ chunk) => {
      chunks[number]?.push(chunk);
      if (maxBuffer && (size += chunk.length) > maxBuffer) kill(errno.ENOBUFS);
    });
  }
  child.stdin?.on("error", (/** @type {NodeJS.ErrnoException} */ error) => (failure.error ??= error.errno));
  child.stdin?.end(input);
  gate.end(JSON.stringify(envPairs));
  if (timeout) setTimeout(kill, Math.min(timeout, 2 ** 31 - 1), errno.ETIMEDOUT);
  child.on("close", (status, signal) => {
    reply({ ...failure, status, signal, output: chunks.map((list) => list && Buffer.concat(list)), pid: child.pid });
  });
}

/** @param {object | undefined} result */
function reply(result) {
  port.postMessage(result);
  announce(DONE);
}

/** @param {number} value */
function announce(value) {
  Atomics.store(state, 0, value);
  Atomics.notify(state, 0);
}
