// Boots the Node that a loader starts, before the event.
//
// Many hooks only find a script and run it with `spawnSync` or `execFileSync`. Once a call has done so, the next
// process starts the same command early, held at a gate of its own. It is used only if the hook asks for exactly
// that command again. Otherwise it leaves without having run anything.

"use strict";

const fs = require("fs");
const path = require("path");

const MAX_COMMANDS = 4; // a loader that has had more than these builds its command from the event
const START_LIMIT = 5000; // ms
const [STARTING, READY, DONE] = [0, 1, 2]; // the states of the thread
const TYPES = ["pipe", "inherit", "ignore"];

/**
 * @typedef {{file: string, args: string[], cwd: string, envPairs: string[], stdio: string[]}} Command
 * @typedef {{file: string, args: string[], cwd?: string, envPairs: string[], uid?: number, gid?: number,
 *   detached?: boolean, stdio: {type: string, input?: Uint8Array}[], timeout?: number, maxBuffer?: number,
 *   killSignal?: number}} Options What `spawnSync` gives to Node's native code.
 */

/** @param {import("./notes.cjs").Notes} notes @param {string} gate @param {object} settings */
exports.prepare = (notes, gate, settings) => {
  if (notes.all.size > MAX_COMMANDS) return;
  const native = /** @type {any} */ (process).binding("spawn_sync");
  const { spawn } = native;
  const inherited = { ...process.env };
  const expected = [...notes.all].at(-1);
  const waiting = expected ? boot(fromNote(expected, inherited), gate, settings) : undefined;
  let isFirst = true;

  native.spawn = (/** @type {Options} */ options) => {
    const command = plainCommand(options);
    if (!command || !isFirst) return spawn.call(native, options);
    isFirst = false;
    notes.add(toNote(command, inherited));
    if (!waiting?.isFor(command)) return spawn.call(native, options);
    if (command.stdio.includes("inherit")) {
      // A real start makes the shared streams blocking again, if the hook has used them.
      const stdio = options.stdio.map((one) => (one.type === "inherit" ? one : { type: "ignore" }));
      spawn.call(native, { file: "/bin/sh", args: ["sh", "-c", ""], envPairs: [], stdio });
    }
    return waiting.run(options) ?? spawn.call(native, options);
  };
};

/** Return the command, if it is of a sort that can be started early. @param {Options} options */
function plainCommand({ file, args, cwd, envPairs, stdio, uid, gid, detached }) {
  const types = stdio.map(({ type }) => type);
  const isPlain = uid == null && gid == null && !detached && types.length === 3 && types.every((one) => TYPES.includes(one));
  const runsScript = /^node(js)?$/.test(path.basename(file)) && /^(?!-|inspect$)./.test(args[1] ?? "");
  return isPlain && runsScript ? { file, args, cwd: cwd || ".", envPairs, stdio: types } : undefined;
}

/**
 * Return all that a command's Node has gone by when it reaches the gate. There is none unless that Node is this one,
 * which is known to stop there, and the script exists.
 * @param {Command} command
 */
function fingerprint(command) {
  const { file, args, envPairs } = command;
  try {
    const cwd = fs.realpathSync(command.cwd);
    const folders = file.includes("/") ? "" : envPairs.find((pair) => pair.startsWith("PATH="))?.slice("PATH=".length);
    const program = folders?.split(":").map((folder) => path.resolve(cwd, folder, file)).find(fs.existsSync);
    const script = fs.realpathSync(path.resolve(cwd, args[1]));
    if (!program || fs.realpathSync(program) !== process.execPath || !fs.statSync(script).isFile()) return undefined;
    const manifests = [cwd, path.dirname(script)].flatMap(atAndAbove).map((folder) => path.join(folder, "package.json"));
    const changed = [program, script, ...manifests].map((one) => fs.statSync(one, { throwIfNoEntry: false })?.ctimeMs);
    return JSON.stringify([command, cwd, fs.statSync(cwd).ino, script, changed, process.umask()]);
  } catch {
    return undefined;
  }
}

/** @param {string} folder @returns {string[]} */
function atAndAbove(folder) {
  return folder === "/" ? [folder] : [folder, ...atAndAbove(path.dirname(folder))];
}

/** An inherited variable is noted by its name alone, since it may be a secret. @param {Command} command @param {NodeJS.ProcessEnv} inherited */
function toNote(command, inherited) {
  const names = new Map(Object.entries(inherited).map(([name, value]) => [`${name}=${value}`, name]));
  return JSON.stringify({ ...command, envPairs: command.envPairs.map((pair) => names.get(pair) ?? pair) });
}

/** @param {string} note @param {NodeJS.ProcessEnv} inherited @returns {Command} */
function fromNote(note, inherited) {
  const command = /** @type {Command} */ (JSON.parse(note));
  return { ...command, envPairs: command.envPairs.map((pair) => (pair.includes("=") ? pair : `${pair}=${inherited[pair]}`)) };
}

/**
 * Start a command, held at its gate. A thread looks after it, since this one must block as `spawnSync` does.
 * @param {Command} command @param {string} gate @param {object} settings
 */
function boot(command, gate, settings) {
  const began = fingerprint(command);
  if (!began) return undefined;
  const { MessageChannel, Worker, receiveMessageOnPort } = require("worker_threads");
  const env = Object.fromEntries(command.envPairs.map((pair) => pair.split(/=(.*)/s, 2)));
  env.HOOKD_GATE = JSON.stringify({ ...settings, options: env.NODE_OPTIONS ?? null, descriptor: 3 });
  env.NODE_OPTIONS = `--require ${JSON.stringify(gate)} ${env.NODE_OPTIONS ?? ""}`;

  const { port1: port, port2 } = new MessageChannel();
  const state = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { command, env, port: port2, state, READY, DONE };
  const options = { workerData, transferList: [port2], env: {}, execArgv: [], stdout: true, stderr: true };
  new Worker(path.join(__dirname, "second_thread.cjs"), options).on("error", () => {}).unref();
  if (Atomics.wait(state, 0, STARTING, START_LIMIT) === "timed-out") return undefined;
  return {
    isFor: (/** @type {Command} */ asked) => fingerprint(asked) === began,
    /** Return what Node's native code would, or null if the waiting process has died. @param {Options} options */
    run({ stdio, timeout, maxBuffer, killSignal }) {
      port.postMessage({ input: stdio[0].input, timeout, maxBuffer, killSignal });
      Atomics.wait(state, 0, READY);
      const result = receiveMessageOnPort(port)?.message;
      return result && { ...result, output: result.output.map((/** @type {any} */ one) => one && Buffer.from(one)) };
    },
  };
}
