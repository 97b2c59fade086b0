// Loaded before a server that would listen on every interface. It keeps it on loopback, and says on which port.
import net from 'node:net';

// listen() with a host is asynchronous, and the conformance suite reads the address at once.
const bind = net.Server.prototype._listen2;
net.Server.prototype._listen2 = function (address, port, type, ...rest) {
  bind.call(this, '127.0.0.1', port, 4, ...rest);
  console.error(`listening on http://${this.address().address}:${this.address().port}`);
};
