// An agent on @a2a-js/sdk, in the dialect that its argument names, on all three bindings. It prints its URL.
// "ask" asks a question back, "wait" works until it is canceled, and anything else is echoed in chunks.
import { once } from 'node:events';
import grpc from '@grpc/grpc-js';
import express from 'express';

const dialect = process.argv[2], old = dialect === '0.3';
const [sdk, server, http, rpc] = await Promise.all(['', '/server', '/server/express', '/server/grpc'].map((path) => import(`sdk-${dialect}${path}`)));

const text = (text) => (old ? { kind: 'text', text } : { text });
const stateOf = (state) => (old ? state : 'TASK_STATE_' + state.toUpperCase().replace('-', '_'));
const kinds = { task: ['task', 'Task'], statusUpdate: ['status-update', 'TaskStatusUpdateEvent'], artifactUpdate: ['artifact-update', 'TaskArtifactUpdateEvent'] };
const publish = (bus, kind, event) => bus.publish(old ? { kind: kinds[kind][0], ...event } : server.AgentEvent[kind](sdk[kinds[kind][1]].fromJSON(event)));
const status = (bus, ids, state, said) => publish(bus, 'statusUpdate', {
  ...ids, final: state !== 'working',
  status: { state: stateOf(state), message: said && { kind: 'message', messageId: crypto.randomUUID(), role: old ? 'agent' : 'ROLE_AGENT', parts: [text(said)] } },
});

const waiting = new Map();
const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const ids = { taskId, contextId }, message = old ? userMessage : sdk.Message.toJSON(userMessage);
    const asked = message.parts.map((part) => part.text ?? '').join('');
    if (!task) publish(bus, 'task', { id: taskId, contextId, status: { state: stateOf('submitted') }, history: [message] });
    else if (!old) bus.publish(server.AgentEvent.task(task));
    status(bus, ids, 'working');
    if (asked === 'ask') {
      status(bus, ids, 'input-required', 'Which one?');
    } else if (asked === 'wait') {
      await new Promise((resolve) => waiting.set(taskId, { ids, resolve }));
    } else {
      const chunks = [[text('You ')], [text('said ')], [text(asked)], ...message.parts.filter((part) => part.text === undefined).map((part) => [part])];
      if (message.metadata?.ticket) chunks.push([text('ticket ' + message.metadata.ticket)]);
      chunks.forEach((parts, i) => publish(bus, 'artifactUpdate', { ...ids, append: i > 0, lastChunk: i === chunks.length - 1, artifact: { artifactId: 'echo', name: 'echo', parts } }));
      status(bus, ids, 'completed');
    }
    bus.finished();
  },
  async cancelTask(taskId, bus) {
    status(bus, waiting.get(taskId).ids, 'canceled');
    waiting.get(taskId).resolve();
  },
};

const app = express(), listener = app.listen(0, '127.0.0.1'), rpcServer = new grpc.Server();
await once(listener, 'listening');
const url = `http://127.0.0.1:${listener.address().port}`;
const rpcPort = await new Promise((resolve, reject) => rpcServer.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (err, port) => (err ? reject(err) : resolve(port))));
const ways = [['JSONRPC', url + '/rpc'], ['HTTP+JSON', url + '/rest'], ['GRPC', '127.0.0.1:' + rpcPort]];

function cardWith(...ids) {
  const card = {
    name: 'Echo', description: 'Repeats.', version: '1.0.0', defaultInputModes: ['text/plain'], defaultOutputModes: ['text/plain'],
    skills: ids.map((id) => ({ id, name: id, description: id, tags: [id] })),
  };
  if (old) {
    return { ...card, protocolVersion: '0.3.0', url: ways[0][1], preferredTransport: 'JSONRPC', capabilities: { streaming: true }, supportsAuthenticatedExtendedCard: true,
      additionalInterfaces: ways.map(([transport, url]) => ({ transport, url })) };
  }
  return sdk.AgentCard.fromJSON({ ...card, capabilities: { streaming: true, extendedAgentCard: true },
    supportedInterfaces: ways.map(([protocolBinding, url]) => ({ protocolBinding, url, protocolVersion: '1.0' })) });
}

const requestHandler = new server.DefaultRequestHandler(cardWith('echo'), new server.InMemoryTaskStore(), executor, undefined, undefined, undefined, async () => cardWith('echo', 'private'));
const options = { requestHandler, userBuilder: http.UserBuilder.noAuthentication };
app.use('/.well-known/agent-card.json', http.agentCardHandler({ agentCardProvider: requestHandler }));
app.use('/rpc', http.jsonRpcHandler(options));
app.use('/rest', http.restHandler(options));
rpcServer.addService(rpc.A2AService, rpc.grpcService(options));
console.error("listening on " + url);
