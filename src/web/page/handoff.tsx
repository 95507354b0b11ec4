/** A handoff, with what was observed and what was claimed kept apart. */
import { Eye, MessageSquareQuote, ShieldAlert, ShieldCheck } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import type { Change, Claims, Observations, TestRun, Verification } from '../../api/results/index.js';
import { get } from './api.js';
import { snapshot } from './feed.js';
import { Pill, Writers } from './files/row.js';
import { Callout, Failure, Head, Items, Original, Waiting } from './parts.js';
import { useQuery } from './query.js';
import { language } from './settings.js';
import { visible, visibleName } from './text.js';
import { t } from './words.js';

const TONES = { clean: 'good', drift: 'warning', unknown: 'warning', failed: 'danger' } as const;

function Fact({ term, children }: { term: string; children: ComponentChildren }): JSX.Element {
  return (
    <div>
      <dt>{term}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function changeItem({ kind, path, sessions }: Change): ComponentChildren {
  return [
    <Pill kind={kind} />,
    <code class="grow">{visibleName(path)}</code>,
    <Writers sessions={sessions} />,
  ];
}

function Verdict({ verification }: { verification: Verification }): JSX.Element {
  const { verdict, problem, drift, confidence, confidenceBreakdown } = verification;
  const forbidden = [...new Set(drift?.forbidden.flatMap(({ paths }) => paths))];
  const { head, ignored = [] } = drift ?? {};
  return (
    <Callout
      tone={TONES[verdict]}
      title={t().verdicts[verdict]}
      icon={verdict === 'clean' ? ShieldCheck : ShieldAlert}
    >
      {problem &&
        (language.value === 'en' ? <p>{visible(problem)}</p> : <Original text={visible(problem)} />)}
      <dl>
        <Fact term={t().confidence}>
          <strong>{confidence} / 100</strong>
          {confidenceBreakdown.map(({ reason, points }) => (
            <p class="muted">
              −{points} {t().fromServer(reason) ?? reason}
            </p>
          ))}
        </Fact>
        {head && (head.moved || head.branchChanged) && (
          <Fact term="HEAD">
            <Head head={head.saved} /> → <Head head={head.now} />
          </Fact>
        )}
        {Boolean(drift?.changes.length) && (
          <Fact term={t().drifted}>
            <Items items={drift!.changes} render={changeItem} />
          </Fact>
        )}
        {forbidden.length > 0 && (
          <Fact term={t().forbidden}>
            <Items items={forbidden} />
          </Fact>
        )}
        {ignored.length > 0 && (
          <Fact term={t().ignoredDrift}>
            <Items
              items={ignored}
              render={({ path, changes }) => [
                <code>{visibleName(path)}</code>,
                <span class="muted">{t().changeCount(changes)}</span>,
              ]}
            />
          </Fact>
        )}
      </dl>
    </Callout>
  );
}

function Test({
  run: { command, exitCode, outputTail, rewrote },
  stale,
}: {
  run: TestRun;
  stale: boolean;
}): JSX.Element {
  return (
    <>
      <details>
        <summary>
          <code>{visibleName(command)}</code>{' '}
          <span class={`tag ${exitCode === 0 ? 'good' : 'danger'}`}>{t().testResult(exitCode)}</span>{' '}
          {stale && <span class="tag warning">{t().stale}</span>}
        </summary>
        <pre>{visible(outputTail)}</pre>
      </details>
      {rewrote && (
        <Callout tone="warning" title={t().rewrote}>
          <Items {...rewrote} />
        </Callout>
      )}
    </>
  );
}

function Observed({
  facts: { git, changed, tests },
  stale,
}: {
  facts: Observations;
  stale: boolean;
}): JSX.Element {
  return (
    <section class="card" aria-label={t().observed}>
      <h2>
        <Eye /> {t().observed} <small>{t().observedHint}</small>
      </h2>
      <dl>
        <Fact term={t().tests}>
          {tests.length > 0 ? tests.map((run) => <Test run={run} stale={stale} />) : t().noTests}
        </Fact>
        <Fact term={t().git.head}>
          <Head head={git} /> {visible(git?.subject ?? '')}
        </Fact>
        {(['staged', 'unstaged', 'untracked', 'conflicts'] as const).map(
          (list) =>
            Boolean(git?.[list].total) && (
              <Fact term={t().git[list]}>
                <Items {...git![list]} />
              </Fact>
            ),
        )}
        <Fact term={t().changedFiles}>
          {changed.total > 0 ? <Items {...changed} render={changeItem} /> : t().noChanges}
        </Fact>
      </dl>
    </section>
  );
}

function Reported({ claims }: { claims: Claims }): JSX.Element {
  return (
    <section class="card claims" aria-label={t().reported}>
      <h2>
        <MessageSquareQuote /> {t().reported} <small>{t().reportedHint}</small>
      </h2>
      <dl>
        {Object.entries(t().claims).map(([field, term]) => {
          const texts = [claims[field as keyof Claims] ?? []].flat();
          return (
            texts.length > 0 && (
              <Fact term={term}>
                {texts.map((text) => (
                  <p>{visible(text)}</p>
                ))}
              </Fact>
            )
          );
        })}
      </dl>
    </section>
  );
}

export function HandoffPanel({ id, place }: { id: string; place?: string }): JSX.Element {
  const { data, error, reload } = useQuery(id, snapshot.value, (signal) =>
    get<Verification>('verify', { ref: id, in: place }, signal),
  );
  if (error) return <Failure error={error} retry={reload} />;
  if (!data) return <Waiting text={t().verifying} />;
  return (
    <div class="handoff" tabIndex={0}>
      <Verdict verification={data} />
      {data.handoff && (
        <Observed facts={data.handoff.observed} stale={data.tests.some(({ stale }) => stale)} />
      )}
      {data.handoff && <Reported claims={data.handoff.reported} />}
    </div>
  );
}
