// Usage: mcp_client.js GENERATION CALLS COMMAND...  Launches the command, makes the calls, and prints what it saw.
const [generation, calls, command, ...args] = process.argv.slice(2);
const asked = [];
const info = { name: "test", version: "1" };
const capabilities = { elicitation: { form: {} } };

function accept(request) {
  asked.push(request.params.message);
  return { action: "accept", content: {} };
}

function firstGeneration() {
  const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
  const client = new Client(info, { capabilities });
  client.setRequestHandler(require("@modelcontextprotocol/sdk/types.js").ElicitRequestSchema, accept);
  return [client, require("@modelcontextprotocol/sdk/client/stdio.js").StdioClientTransport];
}

function secondGeneration() {
  const { Client } = require("@modelcontextprotocol/client");
  const negotiation = generation === "2-stateless" ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new Client(info, { capabilities, ...negotiation });
  client.setRequestHandler("elicitation/create", accept);
  return [client, require("@modelcontextprotocol/client/stdio").StdioClientTransport];
}

async function main() {
  const [client, Transport] = generation === "1" ? firstGeneration() : secondGeneration();
  await client.connect(new Transport({ command, args, env: process.env }));
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const results = [];
  for (const [name, given] of JSON.parse(calls)) {
    results.push(await client.callTool({ name, arguments: given }));
  }
  console.log(JSON.stringify({ tools, results, asked, protocol: client.getNegotiatedProtocolVersion?.() }));
  await client.close();
}

main();
