// The client that the conformance suite runs: for each scenario, the kelpie commands that it asks for.
import { spawnSync } from 'node:child_process';

const [kelpie, url] = process.argv.slice(2);
const mcp = (verb, ...args) => JSON.parse(spawnSync(kelpie, ['mcp', verb, url, ...args, '-o', 'json'], { stdio: ['ignore', 'pipe', 'inherit'] }).stdout);
const call = (name, args = {}, ...flags) => mcp('call', name, '--args', JSON.stringify(args), ...flags);
const each = (kind, use) => mcp(kind).forEach(use);

({
  'initialize': () => mcp('tools'),
  'request-metadata': () => mcp('info'),
  'json-schema-ref-no-deref': () => each('tools', (tool) => call(tool.name)),
  'tools_call': () => mcp('call', 'add_numbers', 'a=5', 'b=3'),
  'elicitation-sep1034-client-defaults': () => call('test_client_elicitation_defaults', {}, '--answer', '{}'),
  'sse-retry': () => call('test_reconnection'),
  'json-schema-2020-12-preservation': () => call('json_schema_echo', { schema: mcp('tools').find((tool) => tool.name === 'json_schema_2020_12_tool').inputSchema }),
  'sep-2322-client-request-state': () => each('tools', (tool) => call(tool.name, {}, '--answer', '{"confirmed":true}')),
  'http-custom-headers': () => JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT).toolCalls.forEach((c) => call(c.name, c.arguments)),
  'http-invalid-tool-headers': () => each('tools', (tool) => call(tool.name, { region: 'us-west1' })),
  'http-standard-headers': () => {
    each('tools', (tool) => call(tool.name));
    each('resources', (resource) => mcp('read', resource.uri));
    each('prompts', (prompt) => mcp('prompt', prompt.name));
  },
})[process.env.MCP_CONFORMANCE_SCENARIO]();
