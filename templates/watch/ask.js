// Questions to the server, about the folder or one of its trials.

export const trial = new URLSearchParams(location.search).get("trial") ?? "";

let root = location.pathname; // "/TOKEN/"
let renewal = ""; // never sent: whoever listens on the port now may be someone else

// The token of a server that has been started again, as access.py works it out.
async function tokenFor(salt) {
  const bytes = (text) => new TextEncoder().encode(text);
  const method = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes(renewal), method, false, ["sign"]);
  const signed = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(salt)), 0, 16);
  return Array.from(signed, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function ask(what, keys, signal) {
  const question = `api/${what}?${new URLSearchParams({ ...keys, trial })}`;
  let answer = await fetch(root + question, { signal });
  if (answer.status === 403 && renewal) {
    const renewed = `/${await tokenFor(answer.headers.get("Rra-Salt") ?? "")}/`;
    answer = await fetch(renewed + question, { signal });
    if (answer.status !== 403) {
      root = renewed;
      history.replaceState(null, "", root + location.search); // for a reload, and for links
    }
  }
  if (answer.status === 403) {
    throw new RangeError("This address is out of date. Open the one that rra watch has printed.");
  }
  if (!answer.ok) throw new RangeError(`This folder has no trial ${trial}.`);
  renewal ||= answer.headers.get("Rra-Renewal") ?? "";
  return answer.json();
}
