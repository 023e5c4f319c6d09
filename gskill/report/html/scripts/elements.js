"use strict";
// Small parts that the other scripts share. Text from a run enters the page only as textContent.

const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const TONES = { pass: "good", part: "unsure", fail: "bad", none: "plain" };
const OUTCOME_WORDS = { pass: "passed", part: "in part", fail: "failed", none: "not scored" };

function byId(id) {
  return document.getElementById(id);
}

function printable(text) {
  return text.replaceAll("\r\n", "\n").replace(CONTROL, "\ufffd");
}

function figure(number) {
  return number.toLocaleString("en");
}

function make(tag, className = "", text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = printable(text);
  return element;
}

function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

function outcomeOf(score) {
  if (score === null) return "none";
  if (score >= 1) return "pass";
  if (score <= 0) return "fail";
  return "part";
}

function scoreText(score) {
  const outcome = outcomeOf(score);
  if (outcome !== "part") return OUTCOME_WORDS[outcome];
  // Rounding must not make a partial score read as all or nothing.
  const percent = Math.min(99, Math.max(1, Math.round(100 * score)));
  return `${percent}%`;
}
