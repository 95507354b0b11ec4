import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { extensionOf } from '../text.js';
import { formatBytes, t } from '../words.js';
import type { Sides } from './compare.js';

export function imageTypeOf(path: string): string | undefined {
  const extension = extensionOf(path);
  if (extension === 'svg') return 'image/svg+xml';
  return /^(a?png|jpe?g|gif|webp|avif|bmp|ico)$/.test(extension) ? `image/${extension}` : undefined;
}

/** An SVG runs no script in an `img`. Its address is `data:`, since a `blob:` opened in a tab would have our origin. */
function Image({ bytes, type, label }: { bytes: ArrayBuffer; type: string; label: string }): JSX.Element {
  const [url, setUrl] = useState<string>();
  const [size, setSize] = useState<string | null>('');
  useEffect(() => {
    const reader = new FileReader();
    reader.onload = (): void => setUrl(reader.result as string);
    reader.readAsDataURL(new Blob([bytes], { type }));
    return () => reader.abort();
  }, [bytes]);
  return (
    <figure>
      <figcaption>
        <strong>{label}</strong> {size} {formatBytes(bytes.byteLength)}
      </figcaption>
      <img
        {...{ src: url, alt: label, hidden: !size }}
        onLoad={({ currentTarget: image }) => setSize(`${image.naturalWidth} × ${image.naturalHeight} ·`)}
        onError={() => setSize(null)}
      />
      {size === null && <p class="muted">{t().noImage}</p>}
    </figure>
  );
}

export function Images({ sides: [before, after], type }: { sides: Sides; type: string }): JSX.Element {
  return (
    <div class="images">
      {before && <Image bytes={before} type={type} label={t().before} />}
      {after && <Image bytes={after} type={type} label={t().after} />}
    </div>
  );
}
