// A real OpenID provider, with a device flow that demands PKCE as Keycloak does. Its tokens last as many seconds as the argument says.
// POST /confirm?code=… does what a user would do in the browser.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';

const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const issuer = `http://127.0.0.1:${server.address().port}`;
const resource = 'urn:agents';
const life = Number(process.argv[2]);
const provider = new Provider(issuer, {
  clients: [
    { client_id: 'rossoctl', token_endpoint_auth_method: 'none', response_types: [], grant_types: ['urn:ietf:params:oauth:grant-type:device_code', 'refresh_token'] },
    { client_id: 'ci', client_secret: 'the-secret-of-the-client', response_types: [], grant_types: ['client_credentials'] },
  ],
  issueRefreshToken: () => true,
  expiresWithSession: () => false,
  ttl: { AccessToken: life, ClientCredentials: life },
  features: {
    deviceFlow: { enabled: true }, clientCredentials: { enabled: true }, revocation: { enabled: true },
    resourceIndicators: { defaultResource: () => resource, useGrantedResource: () => true, getResourceServerInfo: () => ({ scope: 'call', accessTokenFormat: 'jwt' }) },
  },
});

const challenges = new Map();
provider.use(async (ctx, next) => {
  if (ctx.path === '/confirm') {
    const code = await provider.DeviceCode.findByUserCode(ctx.query.code.replaceAll('-', ''));
    const grant = new provider.Grant({ accountId: 'tester', clientId: code.clientId });
    grant.addOIDCScope('openid');
    grant.addResourceScope(resource, 'call');
    Object.assign(code, ctx.query.deny ? { error: 'access_denied' } : { accountId: 'tester', grantId: await grant.save(), scope: 'openid call', resource });
    await code.save();
    ctx.status = 204;
    return;
  }
  await next();
  const form = ctx.oidc?.body ?? {};
  if (ctx.oidc?.route === 'device_authorization' && ctx.status === 200) {
    challenges.set(ctx.body.device_code, form.code_challenge_method === 'S256' && form.code_challenge);
    ctx.body.interval = 1;
  } else if (form.device_code && challenges.get(form.device_code) !== createHash('sha256').update(form.code_verifier ?? '').digest('base64url')) {
    Object.assign(ctx, { status: 400, body: { error: 'invalid_grant', error_description: 'PKCE verification failed' } });
  }
});
server.on('request', provider.callback());
console.error(`listening on ${issuer}`);
