#!/usr/bin/env node
// publish.js QUEUE BODY...: publishes with fetch alone, and retries safely.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { POSTERN_HTTP_URL = "http://localhost:8000", POSTERN_USER = "guest", POSTERN_PASSWORD = "guest" } = process.env;
const attempts = 8;
// These may pass. Any other status will be the same next time.
const retried = new Set([408, 429, 502, 503, 504]);

/**
 * Resolves once the message is safe.
 *
 * @param {string} queue
 * @param {string} body
 * @param {Record<string, string>} [options] any of the gateway's, such as `{ delay: "5m" }`
 * @returns {Promise<void>}
 */
async function publish(queue, body, options = {}) {
  const url = `${POSTERN_HTTP_URL}/-/-?${new URLSearchParams({ routing_key: queue, raw: "true", ...options })}`;
  const headers = {
    Authorization: `Basic ${Buffer.from(`${POSTERN_USER}:${POSTERN_PASSWORD}`).toString("base64")}`,
    // Every attempt has the same key, so the message is queued once.
    "Idempotency-Key": randomUUID(),
  };
  for (let attempt = 1; ; attempt++) {
    let pause = 50 * 2 ** attempt;
    let failure;
    let mayPass = true;
    try {
      const answer = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal: AbortSignal.timeout(30_000) });
      await answer.body?.cancel();
      if (answer.ok) return;
      failure = `${answer.status}: ${answer.headers.get("Postern-Error") ?? answer.statusText}`;
      mayPass = retried.has(answer.status);
      pause = Math.min(Number(answer.headers.get("Retry-After")), 30) * 1000 || pause;
    } catch (error) {
      failure = `no answer: ${(error instanceof Error && error.cause) || error}`;
    }
    if (!mayPass || attempt === attempts) throw new Error(failure);
    await sleep(pause);
  }
}

const [queue, ...bodies] = process.argv.slice(2);
try {
  if (queue === undefined || bodies.length === 0) throw new Error("usage: publish.js QUEUE BODY...");
  for (const body of bodies) await publish(queue, body, { declare: "true" });
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
}
