/** The Checkpoints tab, which runs in dsh's page and frames `epochfs ui`. The build makes it a script of its own. */
import type { Result } from '../api.js';

interface React {
  createElement(type: string, properties: object, ...children: unknown[]): unknown;
  useState<T>(): [T | undefined, (value: T) => void];
  useEffect(effect: () => (() => void) | undefined, inputs: unknown[]): void;
}

interface Context {
  connection: {
    rpc: { call(channel: string, endpoint: string, payload: object): Promise<Result<string | null>> };
  };
  locale: { getSnapshot(): { active: string } };
  sessions: {
    open(id: string): void;
    list: { getSnapshot(): { ids: string[]; current?: string }; subscribe(listener: () => void): () => void };
  };
  slots: { inject(slot: string, add: () => unknown): void; register(entry: object, view: unknown): unknown };
  effect(start: () => () => void): void;
}

type Listener = (event: { origin: string; data?: { type?: string; checkpoint?: string } }) => void;

declare const window: {
  document: { documentElement: { style: { colorScheme: string } } };
  __ModuleLoader__: {
    load(module: { id: string; factory(require: (name: 'react') => React): object }): void;
  };
  addEventListener(type: 'message', listener: Listener): void;
  removeEventListener(type: 'message', listener: Listener): void;
};

const FRAME_STYLE = { flex: 1, width: '100%', minHeight: '60vh', border: 0 };

/** For each fork that was opened, the conversation that was left. */
const origins = new Map<string, string | undefined>();

async function ask({ connection }: Context, endpoint: string, payload: object): Promise<string | null> {
  const result = await connection.rpc.call('/epochfs', endpoint, payload);
  if (result.ok) return result.value;
  throw new Error(result.error.message);
}

/** A rewind adds a conversation to the list, whether the tab or the command made it. */
function followForks(context: Context): () => void {
  const { sessions } = context;
  let known = sessions.list.getSnapshot().ids;
  let wanted: string | null = null;
  const openWanted = (): void => {
    const id = sessions.list.getSnapshot().ids.find((listed) => listed === wanted);
    if (!id) return;
    wanted = null;
    origins.set(id, sessions.list.getSnapshot().current);
    sessions.open(id);
  };
  return sessions.list.subscribe(() => {
    const { ids, current } = sessions.list.getSnapshot();
    const grown = ids.length > known.length;
    known = ids;
    openWanted();
    if (!grown || !current) return;
    ask(context, 'fork-to-open', { session: current }).then((id) => {
      wanted = id ?? wanted;
      openWanted();
    }, console.warn);
  });
}

async function pageFor(context: Context, session: string): Promise<string> {
  const lang = context.locale.getSnapshot().active;
  const theme = window.document.documentElement.style.colorScheme;
  return `${await ask(context, 'page', { session })}&${new URLSearchParams({ session, lang, theme }).toString()}`;
}

function viewOf(context: Context, react: React): (properties: { session: string }) => unknown {
  return ({ session }) => {
    const [url, setUrl] = react.useState<string>();
    const [problem, setProblem] = react.useState<string>();
    const fail = (error: Error): void => setProblem(error.message);
    react.useEffect(() => void pageFor(context, session).then(setUrl, fail), [session]);
    react.useEffect(() => {
      const listener: Listener = ({ origin, data }) => {
        if (!url || origin !== new URL(url).origin) return;
        const left = origins.get(session);
        if (data?.type === 'epochfs:redone' && left) context.sessions.open(left);
        if (data?.type === 'epochfs:rewound')
          ask(context, 'rewound', { session, checkpoint: data.checkpoint }).catch(fail);
      };
      window.addEventListener('message', listener);
      return () => window.removeEventListener('message', listener);
    }, [session, url]);
    return react.createElement(
      'div',
      { style: { display: 'flex', flexDirection: 'column', flex: 1, height: '100%' } },
      problem && react.createElement('p', { role: 'alert', style: { padding: 16 } }, problem),
      url && react.createElement('iframe', { title: 'epochfs', src: url, style: FRAME_STYLE }),
    );
  };
}

window.__ModuleLoader__.load({
  id: 'epochfs-dsh',
  factory: (require) => ({
    inject: ['connection', 'locale', 'sessions', 'slots'],
    apply(context: Context): void {
      const tab = {
        name: 'conversation.view',
        id: 'epochfs',
        order: 20,
        label: () => (context.locale.getSnapshot().active === 'zh' ? '检查点' : 'Checkpoints'),
        inject: (session: string) => ({ session }),
      };
      context.effect(() => followForks(context));
      context.slots.inject(tab.name, () => context.slots.register(tab, viewOf(context, require('react'))));
    },
  }),
});
