/** What the Checkpoints tab asks of dsh's server: the address of the review page, and forks after a rewind. */
import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { EpochfsError } from '../../../system/errors.js';
import { epochfsMountAt } from '../../../system/mounts.js';
import { epochfsCommand } from '../../../system/package.js';
import { noticeOf } from '../../hooks/messages.js';
import { withWorkspace } from '../../own-turn.js';
import type { Context, Session } from './api.js';
import { directoryOf, type ConversationForks, positionAt } from './forks.js';

/** One `epochfs ui` for each workspace, from when its tab is first shown. */
class Pages {
  readonly #running = new Map<string, { child: ChildProcess; url: Promise<string> }>();

  /** `port` is dsh's own. */
  addressOf(path: string, port: number): Promise<string> {
    const known = this.#running.get(path);
    if (known) return known.url;
    const framers = ['127.0.0.1', 'localhost'].map((host) => `--frame-origin=http://${host}:${port}`);
    const [program, ...args] = epochfsCommand(
      'ui',
      '-w',
      path,
      '--port=0',
      '--no-open',
      '--json',
      ...framers,
    );
    const child = spawn(program, args, { cwd: '/', stdio: ['ignore', 'pipe', 'pipe'] });
    const url = new Promise<string>((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        if (line.startsWith('{"url"')) resolve((JSON.parse(line) as { url: string }).url);
      });
      child.on('error', reject).on('close', () => this.#running.delete(path));
      text(child.stderr).then((said) => reject(new Error(`\`epochfs ui\` ended: ${said.trim()}`)), reject);
    });
    this.#running.set(path, { child, url });
    return url;
  }

  stop(): void {
    for (const { child } of this.#running.values()) child.kill();
  }
}

function mountedRoot(session: Session): Promise<string> {
  return withWorkspace(directoryOf(session), ({ path }) => {
    if (epochfsMountAt(path)) return Promise.resolve(path);
    const hint = 'quit, and start again with `epochfs run -- dsh web`';
    return Promise.reject(new EpochfsError('NOT_MOUNTED', `${path} is not mounted`, hint));
  });
}

/** A checkpoint that stands for no position in a conversation leaves this one as it is. */
async function follow(forks: ConversationForks, shown: Session, ref: string): Promise<void> {
  const checkpoint = await withWorkspace(directoryOf(shown), (workspace) => workspace.show(ref));
  const position = positionAt(checkpoint);
  if (position) await forks.make(shown, position);
}

export function serveTab(context: Context, forks: ConversationForks): void {
  const pages = new Pages();
  context.effect(() => () => pages.stop());
  context.inject(['connection', 'webServer', 'sessions'], ({ connection, webServer, sessions }) => {
    const answer = async (endpoint: string, payload: Record<string, unknown>): Promise<unknown> => {
      if (endpoint === 'fork-to-open') return forks.toOpen(String(payload.session));
      const session = sessions.get(String(payload.session));
      if (!session)
        throw new EpochfsError(
          'SESSION_NOT_FOUND',
          'dsh has not loaded this conversation',
          'open the tab again',
        );
      if (endpoint === 'page') return pages.addressOf(await mountedRoot(session), webServer.port);
      if (endpoint === 'rewound') return follow(forks, session, String(payload.checkpoint));
      throw new EpochfsError('INVALID_ARGUMENT', `there is no call ${endpoint}`, 'install the plugin again');
    };
    connection.rpc.handle(
      '/epochfs',
      (endpoint, payload) =>
        answer(endpoint, payload).then(
          (value) => ({ ok: true, value: value ?? null }),
          (error: unknown) => ({
            ok: false,
            error: { code: 'internal', message: noticeOf(error), details: {} },
          }),
        ),
      { authority: 'loopback' },
    );
  });
}
