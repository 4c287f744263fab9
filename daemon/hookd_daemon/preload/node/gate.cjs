// Node loads this before a hook's script. It gets ready what it can without running the hook's code, waits for
// the event, and leaves no trace.

"use strict";

// Most hooks use these, and the first use of each costs a millisecond or more.
const COMMON = ["child_process", "crypto", "fs/promises", "net", "os", "path", "readline", "tty", "url", "util"];

/**
 * @typedef {object} Settings
 * @property {string | null} options The hook's own NODE_OPTIONS.
 * @property {string} cache A folder for compiled code.
 * @property {string} notes A file that the hook's processes share. See notes.cjs.
 * @property {number} [descriptor] Where the signal to go on comes, in a Node that the hook's own Node starts.
 */

/** @param {Settings} settings */
function wait(settings) {
  const fs = require("fs");
  const { options, descriptor } = settings;
  delete process.env.HOOKD_GATE;
  if (options === null) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = options;
  withoutWarnings(() => prepare(settings));
  for (const path of Object.keys(require.cache)) delete require.cache[path];

  const began = performance.now();
  if (fs.readSync(descriptor ?? 0, Buffer.alloc(1), 0, 1, null) === 0) process.exit(0);
  if (descriptor) fs.closeSync(descriptor);
  forget(performance.now() - began);
}

/** @param {Settings} settings */
function prepare(settings) {
  const { Notes } = require("./notes.cjs");
  const Module = require("module");
  const isSecond = Boolean(settings.descriptor);
  if (!isSecond && process.platform !== "win32") {
    require("./second.cjs").prepare(new Notes(settings.notes, "second"), __filename, settings);
  }
  for (const name of COMMON) require(name);
  if (Module.enableCompileCache) Module.enableCompileCache(settings.cache);
  else require("./bundles.cjs").prepare(new Notes(settings.notes, isSecond ? "its module" : "module"));
  // The type stripper is WebAssembly, which takes longer to load than most hooks take to run.
  if (/\.[cm]?ts$/.test(process.argv[1] ?? "")) Module.stripTypeScriptTypes?.("function f(a: number): void {}");
}

/** Do work that is only for speed, so that neither its warnings nor its failure reach the hook. @param {() => void} work */
function withoutWarnings(work) {
  const warn = process.emitWarning;
  process.emitWarning = () => {};
  try {
    work();
  } catch {
    // The hook does the rest itself.
  }
  process.emitWarning = warn;
}

/** A hook may measure its own time by how long the process has lived. @param {number} waited */
function forget(waited) {
  const uptime = process.uptime;
  process.uptime = () => uptime() - waited / 1000;
  const now = performance.now.bind(performance);
  const origin = performance.timeOrigin + waited;
  Object.defineProperty(performance, "now", { value: () => now() - waited, writable: true, configurable: true });
  Object.defineProperty(performance, "timeOrigin", { get: () => origin, configurable: true });
}

delete require.cache[__filename];
// A worker thread loads this file again.
if (process.env.HOOKD_GATE) wait(JSON.parse(process.env.HOOKD_GATE));
