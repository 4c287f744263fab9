// What one of a hook's processes tells the later ones, so that they can get the same things ready.
// The file has a line of JSON for each note. The daemon makes it, and removes it with the hook's pool.

"use strict";

const { appendFileSync, closeSync, constants, openSync, readFileSync } = require("fs");

const MAX_NOTES = 2000; // of one kind, since a hook may load a new temporary file in each call

class Notes {
  /** @param {string} path @param {string} kind */
  constructor(path, kind) {
    this.path = path;
    this.kind = kind;
    const lines = readFileSync(path, "utf8").split("\n").slice(0, -1);
    /** @type {Set<string>} */
    this.all = new Set(lines.map((line) => JSON.parse(line)[kind]).filter(Boolean));
  }

  /** @param {string} note */
  add(note) {
    if (this.all.has(note) || this.all.size >= MAX_NOTES) return;
    this.all.add(note);
    try {
      const file = openSync(this.path, constants.O_WRONLY | constants.O_APPEND);
      try {
        appendFileSync(file, `${JSON.stringify({ [this.kind]: note })}\n`);
      } finally {
        closeSync(file);
      }
    } catch {
      // The pool is gone, or the disk is full.
    }
  }
}

exports.Notes = Notes;
