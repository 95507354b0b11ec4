/** Lets the user say, for each place where both sides of a conflict changed a file, which lines stay. */
import type { JSX } from 'preact';
import type { Choice, Overlap } from '../../../api/results/index.js';
import type { Preview } from '../../shapes.js';
import { Button, Segments } from '../parts.js';
import { visible, visibleName } from '../text.js';
import { t } from '../words.js';

const SHOWN_FILES = 50;

/** By path, with null for an overlap that has no choice yet. */
export type Choices = Record<string, (Choice | null)[]>;

interface PlaceProps {
  path: string;
  overlap: Overlap;
  /** What the other side is called. */
  incoming: string;
  choice: Choice | null;
  onChoose: (choice: Choice | null) => void;
}

function Place({ path, overlap, incoming, choice, onChoose }: PlaceProps): JSX.Element {
  const labels = { current: t().sides.current, incoming, both: t().sides.both };
  const title = t().atLine(visibleName(path), overlap.line);
  return (
    <div class="overlap">
      <div class="line">
        <code class="grow">{title}</code>
        <Segments label={title}>
          {(['current', 'incoming', 'both'] as const).map((name) => (
            <Button
              label={labels[name]}
              pressed={choice === name}
              onClick={() => onChoose(choice === name ? null : name)}
            />
          ))}
        </Segments>
      </div>
      <div class="columns">
        {(['current', 'incoming'] as const).map((side) => (
          <figure class={!choice ? '' : choice === side || choice === 'both' ? 'stays' : 'goes'}>
            <figcaption>{labels[side]}</figcaption>
            {overlap[side] ? (
              <pre>{visible(overlap[side].replaceAll('\r\n', '\n'))}</pre>
            ) : (
              <p class="muted">{t().noLines}</p>
            )}
          </figure>
        ))}
      </div>
    </div>
  );
}

interface OverlapsProps {
  files: Preview['overlaps'];
  incoming: string;
  choices: Choices;
  onChange: (choices: Choices) => void;
}

export function Overlaps({ files = [], incoming, choices, onChange }: OverlapsProps): JSX.Element | null {
  if (files.length === 0) return null;
  const places = files.slice(0, SHOWN_FILES).flatMap(({ path, overlaps }) => {
    const own = overlaps.map((_, i) => (Object.hasOwn(choices, path) && choices[path]![i]) || null);
    return overlaps.map((overlap, i) => (
      <Place
        {...{ path, overlap, incoming, choice: own[i]! }}
        onChoose={(choice) => onChange({ ...choices, [path]: own.with(i, choice) })}
      />
    ));
  });
  return (
    <section class="group" aria-label={t().settle}>
      <h3>{t().settle}</h3>
      {places}
      {files.length > SHOWN_FILES && <p class="muted">{t().andMore(files.length - SHOWN_FILES)}</p>}
    </section>
  );
}

/** A file with choices for only some of its overlaps would be replaced whole, against those. */
export function isHalfChosen(choices: Choices): boolean {
  return Object.values(choices).some((own) => own.includes(null) && own.some(Boolean));
}
