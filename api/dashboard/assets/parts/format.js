// Figures as people read them. One that the server left out is a dash.

/** @param {(value: number) => string} format @returns {(value: number | undefined) => string} */
const figure = (format) => (value) => (Number.isFinite(value) ? format(Number(value)) : "–");

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = figure(whole.format);
export const compact = figure(short.format);
export const rate = figure((value) => `${short.format(Math.round(value * 10) / 10)}/s`);
export const latency = figure((milliseconds) => (milliseconds < 1000 ? `${short.format(milliseconds)} ms` : `${short.format(milliseconds / 1000)} s`));

export const bytes = figure((value) => {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  const scaled = value / 1024 ** power;
  return `${(scaled < 100 ? short : whole).format(scaled)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
});

export const duration = figure((milliseconds) => {
  const seconds = milliseconds / 1000;
  if (seconds < 1) return `${milliseconds} ms`;
  if (seconds < 120) return `${whole.format(seconds)} s`;
  if (seconds < 7200) return `${whole.format(seconds / 60)} min`;
  return seconds < 172_800 ? `${whole.format(seconds / 3600)} h` : `${whole.format(seconds / 86_400)} days`;
});

/** @param {string | number | undefined} value RFC 3339, or Unix milliseconds */
export const time = (value) => figure(moment.format)(new Date(value ?? NaN).getTime());

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
