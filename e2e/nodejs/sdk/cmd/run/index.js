// Runs a program, and registers its resources with the engine. Node.js itself strips the program's types.
const http2 = require("node:http2");
const { once } = require("node:events");
const { buffer } = require("node:stream/consumers");
const { resources } = require("../..");

const flag = (name) => process.argv[process.argv.indexOf("--" + name) + 1];

// Protocol buffers, for the fields that have a length: strings and messages.
const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >> 7)]);
function field(number, ...parts) {
  const value = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([(number << 3) | 2, ...varint(value.length)]), value]);
}
const isCustom = Buffer.from([4 << 3, 1]);
const struct = (strings) => Object.entries(strings).map(([key, text]) => field(1, field(1, key), field(2, field(3, text))));

async function register(monitor, ...fields) {
  const frame = Buffer.concat([Buffer.alloc(5), ...fields]);
  frame.writeUInt32BE(frame.length - 5, 1);
  const call = monitor.request({
    ":method": "POST", ":path": "/pulumirpc.ResourceMonitor/RegisterResource", "content-type": "application/grpc", te: "trailers",
  });
  const [[headers], answer] = await Promise.all([once(call.end(frame), "response"), buffer(call)]);
  if (answer.length === 0) throw new Error("the engine refused a resource: " + headers["grpc-message"]);
  return answer.subarray(5);
}

// The answer to a registration begins with the URN, and has the ID after it if that is known.
function idIn(answer) {
  const afterURN = answer[1] < 128 ? 2 + answer[1] : 3 + (answer[1] & 127) + (answer[2] << 7);
  return answer[afterURN] === ((2 << 3) | 2) ? answer.toString("utf8", afterURN + 2, afterURN + 2 + answer[afterURN + 1]) : "";
}

async function main() {
  process.removeAllListeners("warning");
  process.chdir(flag("pwd"));
  await import(process.cwd() + "/index.ts");
  const monitor = http2.connect("http://" + flag("monitor"));
  await register(monitor, field(1, "pulumi:pulumi:Stack"), field(2, `${flag("project")}-${flag("stack")}`));
  for (const { type, name, properties, version, callbacks } of resources) {
    const id = idIn(await register(monitor, field(1, type), field(2, name), isCustom, field(5, ...struct(properties)), field(11, version)));
    if (id) callbacks.forEach((callback) => callback(id));
  }
  monitor.close();
}

main();
