// What `make bench` measures billhook against: Stripe's webhooks to receipts in one Node process, on
// graphile-worker, plainly or with every statement batched.
// It has no hold, recheck, lease, template or encryption.
//
// usage: node peer.cjs migrate | (ingress | end-to-end) (plain | batched)

const fs = require('node:fs');
const http = require('node:http');
const graphile = require('graphile-worker');
const pg = require('pg');
const Stripe = require('stripe');
const undici = require('undici');
const { batched, isPlain } = require('./batch.cjs');

const { DATABASE_URL, STRIPE_WEBHOOK_SECRET = '', PORT, PROVIDER_URL = '', CONNECTIONS, EMAIL_BYTES } = process.env;
const role = process.argv[2];

/** @param {number} max */
function connect(max) {
  const options = '-c plan_cache_mode=force_generic_plan -c enable_seqscan=off -c jit=off';
  return new pg.Pool({ connectionString: DATABASE_URL, max, options }).on('error', console.error);
}

const pool = connect(16);

/**
 * An INSERT that also queues a job for each row that is new.
 * @param {string} task
 * @param {string} insert
 */
function andQueue(task, insert) {
  const job = `ROW('${task}', json_build_object('id', id), NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec`;
  return `WITH new AS (${insert} RETURNING id) SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(SELECT ${job} FROM new))`;
}

const storeEvent = batched(pool, 'store event', (values) => {
  const insert = `INSERT INTO events (id, type, object_id, body) VALUES ${values} ON CONFLICT DO NOTHING`;
  return role === 'ingress' ? insert : andQueue('interpret', insert);
});
const loadEvent = batched(pool, 'load event', (ids) => `SELECT id, body FROM events WHERE id = ANY(ARRAY[${ids}]::text[])`);
const storeEmail = batched(pool, 'store email', (values) =>
  andQueue('send', `INSERT INTO emails (key, event_id, facts) VALUES ${values} ON CONFLICT DO NOTHING`));
const loadEmail = batched(pool, 'load email', (ids) =>
  `SELECT id, facts, sent_at FROM emails WHERE id = ANY(ARRAY[${ids}]::uuid[])`);
const markSent = batched(pool, 'mark sent', (values) =>
  `UPDATE emails SET provider_id = sent.receipt, sent_at = now()
   FROM (VALUES ${values}) AS sent (id, receipt) WHERE emails.id = sent.id::uuid`);

/** @param {any} job */
async function interpret({ id }) {
  const { type, data: { object: invoice } } = (await loadEvent(id)).body;
  if (type !== 'invoice.paid') return;
  const facts = { to: invoice.customer_email, cents: invoice.amount_paid, link: invoice.hosted_invoice_url };
  await storeEmail(`receipt/${invoice.id}`, id, JSON.stringify(facts));
}

/**
 * @param {undici.Pool} provider
 * @param {any} job
 */
async function send(provider, { id }) {
  const { facts, sent_at: sentAt } = await loadEmail(id);
  if (sentAt) return;
  const text = `You paid $${(facts.cents / 100).toFixed(2)}. ${facts.link}`;
  const email = JSON.stringify({ from: 'billing@acme.example', to: facts.to, subject: 'Your receipt', text });
  const reply = await provider.request({
    method: 'POST',
    path: '/emails',
    headers: { 'content-type': 'application/json', 'idempotency-key': id },
    // Blank space stands in for a real template.
    body: email.padEnd(Number(EMAIL_BYTES)),
  });
  const answer = /** @type {{ id: string }} */ (await reply.body.json());
  if (reply.statusCode !== 200) throw new Error(`status ${reply.statusCode}`);
  await markSent(id, answer.id);
}

/**
 * @param {string} body
 * @param {string} signature
 */
async function accept(body, signature) {
  const event = Stripe.webhooks.constructEvent(body, signature, STRIPE_WEBHOOK_SECRET);
  await storeEvent(event.id, event.type, /** @type {{ id: string }} */ (event.data.object).id, body);
}

function listen() {
  const server = http.createServer((request, response) => {
    /** @param {number} status */
    const answer = (status) => response.writeHead(status, { 'content-length': 0 }).end();
    let body = '';
    request.setEncoding('utf8').on('data', (part) => { body += part; });
    request.on('end', () => accept(body, String(request.headers['stripe-signature'])).then(() => answer(200), () => answer(500)));
  });
  server.listen(Number(PORT), '127.0.0.1');
}

async function main() {
  if (role === 'migrate') {
    await pool.query(fs.readFileSync(`${__dirname}/schema.sql`, 'utf8'));
    await graphile.runMigrations({ pgPool: pool });
    return pool.end();
  }
  if (role === 'end-to-end') {
    const provider = new undici.Pool(PROVIDER_URL, { connections: Number(CONNECTIONS) });
    await graphile.run({
      pgPool: connect(6),
      taskList: { interpret, send: (job) => send(provider, job) },
      crontab: '',
      logger: new graphile.Logger(() => () => {}),
      preset: { worker: { concurrentJobs: isPlain ? 32 : 256, localQueue: { size: 500 }, completeJobBatchDelay: 50 } },
    });
  }
  listen();
}

main();
