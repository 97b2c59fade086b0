// The client that the conformance suite runs: for each scenario, the kelpie commands that it asks for.
import { spawn, spawnSync } from 'node:child_process';
import { createInterface } from 'node:readline';

const [kelpie, url] = process.argv.slice(2);
const mcp = (verb, ...args) => JSON.parse(spawnSync(kelpie, ['mcp', verb, url, ...args, '-o', 'json'], { stdio: ['ignore', 'pipe', 'inherit'] }).stdout);
const call = (name, args = {}, ...flags) => mcp('call', name, '--args', JSON.stringify(args), ...flags);
const each = (kind, use) => mcp(kind).forEach(use);

// logIn makes a call with --login, and plays the browser of each login.
function logIn() {
  const { client_id: id = 'https://conformance-test.local/client-metadata.json', client_secret: secret, issuer } = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
  const flags = ['--login', '--client-id', id, ...(secret ? ['--client-secret-env', 'SECRET'] : []), ...(issuer ? ['--issuer', issuer] : [])];
  const child = spawn(kelpie, ['mcp', 'call', url, 'test-tool', ...flags], { env: { ...process.env, SECRET: secret ?? '' } });
  createInterface(child.stderr).on('line', (line) => {
    console.error(line);
    if (line.startsWith('To log in, open ')) fetch(line.split(' ').pop());
  });
}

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
}[process.env.MCP_CONFORMANCE_SCENARIO] ?? logIn)();
